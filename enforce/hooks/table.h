// enforce/hooks/table.h: the system calls that can be trapped. The filter, the dispatcher and the
// tracer all read this one list.
#pragma once

#include "enforce/hooks/call.h"

struct dw_trap {
    int number;
    unsigned hooks; // Trapped if any of these is installed; 0 for always.
    dw_hook_function *hook;
    int arguments[DW_CALL_ARGS]; // How to make the hook's arguments from the call's.
    bool by_descriptor;
};

extern const struct dw_trap dw_traps[];
extern const size_t dw_trap_count;

// The call's trap, if a box with these hooks traps it when it has these arguments.
const struct dw_trap *dw_trap_find(unsigned hooks, long number, const uint64_t raw[6]);
void dw_trap_arguments(const struct dw_trap *trap, const uint64_t raw[6], struct dw_call *call);

// Which of an open's own arguments holds its flags, or -1 if the trap does not depend on any.
int dw_trap_flags_argument(const struct dw_trap *trap);
// An open is trapped if its flags, under `mask`, equal `value` for some row that applies.
struct dw_open_match {
    unsigned hooks, mask, value;
};
extern const struct dw_open_match dw_open_matches[];
extern const size_t dw_open_match_count;
