// enforce/hooks/program.h: what the kernel will do with a file that is executed.
#pragma once

#include "enforce/hooks/resolve.h"

enum dw_program_kind { DW_PROGRAM_BINARY, DW_PROGRAM_SCRIPT };

struct dw_program {
    enum dw_program_kind kind;
    // Of a script's `#!` line. They live in the call's arena; `option` may be NULL.
    const char *interpreter, *option;
};

// Returns 0, or the negative errno with which the kernel would refuse the file.
int dw_program_inspect(struct dw_call *call, const struct dw_target *file,
                       struct dw_program *program);

// Whether this is the dynamic loader, which runs the program that its arguments name.
bool dw_program_is_loader(const struct dw_target *file);
// The index of that argument, or 0 if there is none.
size_t dw_program_loaded_argument(struct dw_strings arguments);

// Copies the NULL-terminated list at `address` from the caller. Returns 0 or a negative errno.
int dw_program_read_arguments(const struct dw_call *call, uint64_t address, struct dw_arena *arena,
                              struct dw_strings *arguments);
