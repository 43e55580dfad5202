// lang/box/programs.h: the inputs of shell:spawn and shell:exec.
#pragma once

#include "lang/value.h"

// Paths are spelled as rules see them.
struct dw_program_start {
    const char *program, *path;
    struct dw_strings arguments; // Without the program.
    const char *directory, *sandbox, *actor;
    struct dw_strings credential_stores;
};

// The records live in `arena` and borrow from `start`. False if memory runs out.
DW_MUST_CHECK bool dw_program_inputs(struct dw_arena *arena, const struct dw_program_start *start,
                                     struct dw_value *spawn_input, struct dw_value *exec_input);

// Whether Box's shell has this command built in, so that policies written for Box permit it
// through shell:exec.
bool dw_program_is_builtin(const char *name);
