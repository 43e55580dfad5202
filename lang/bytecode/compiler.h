// lang/bytecode/compiler.h: what the compiler's files share.
//
// Failure is sticky, in the two arenas and `too_large`, so emitting returns nothing.
#pragma once

#include "lang/bytecode/intern.h"
#include "lang/bytecode/program.h"

struct dw_compiler {
    struct dw_program *program;
    struct dw_arena scratch;
    struct dw_buf code, key;
    struct dw_interner constants, name_lists, patterns, probes;
    bool too_large, unexpanded;
};

static inline uint32_t dw_compiler_here(const struct dw_compiler *compiler)
{
    return (uint32_t)(compiler->code.len / sizeof(uint32_t));
}

void dw_emit(struct dw_compiler *compiler, enum dw_op op, size_t operand);
// Leaves the value of `expr` on the stack.
void dw_emit_expr(struct dw_compiler *compiler, const struct dw_expr *expr);
// The number of the probe that returns the value of `expr`. Not for use inside a rule's code.
uint32_t dw_emit_probe(struct dw_compiler *compiler, const struct dw_expr *expr);

// One of the conditions that a rule needs, in the order in which Cedar evaluates them.
struct dw_conjunct {
    const struct dw_expr *expr;
    bool wanted;
    uint32_t end; // Where its code ends.
};

// Finds the guards of a rule whose code is already emitted.
void dw_find_guards(struct dw_compiler *compiler, const struct dw_conjunct *conjuncts, size_t count,
                    struct dw_rule_code *rule);
