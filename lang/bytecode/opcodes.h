// lang/bytecode/opcodes.h: the one list that the compiler, verifier, printer and VM all read.
//
// An instruction is 32 bits: the opcode in the low 8 and its operand in the rest. Jumps count the
// instructions to skip, so code can only go forward and every program ends.
#pragma once

#include <stdint.h>

// What an operand stands for.
enum dw_operand {
    DW_OPERAND_NONE,
    DW_OPERAND_CONSTANT,
    DW_OPERAND_NAME,  // A constant that is a string.
    DW_OPERAND_NAMES, // A list of names.
    DW_OPERAND_KEYS,  // A list of names, for each of which a value is popped.
    DW_OPERAND_COUNT, // How many values are popped.
    DW_OPERAND_PATTERN,
    DW_OPERAND_VARIABLE,
    DW_OPERAND_FUNCTION,
    DW_OPERAND_CALL, // A function, whose operands are popped.
    DW_OPERAND_BOOL,
    DW_OPERAND_LEAF,
    DW_OPERAND_PROVIDER,
    DW_OPERAND_SKIP,
};

// X(name, operand, pops, pushes). Those from AND on can change where the code goes next.
#define DW_OPCODES(X)                                                                  \
    X(CONST, CONSTANT, 0, 1)                                                           \
    X(VAR, VARIABLE, 0, 1)                                                             \
    X(LEAF, LEAF, 0, 1)         /* the value of a temporal block */                    \
    X(PROVIDER, PROVIDER, 0, 1) /* what a provider call returned */                    \
    X(MISCALL, FUNCTION, 0, 1)  /* fails: the call has the wrong number of operands */ \
    X(DUP, NONE, 1, 2)                                                                 \
    X(POP, NONE, 1, 0)                                                                 \
    X(ATTR, NAME, 1, 1)                                                                \
    X(HAS, NAMES, 1, 1)                                                                \
    X(LIKE, PATTERN, 1, 1)                                                             \
    X(IS, NAME, 1, 1)                                                                  \
    X(BOOL, NONE, 1, 1) /* fails unless the top is a Bool */                           \
    X(NOT, NONE, 1, 1)                                                                 \
    X(NEGATE, NONE, 1, 1)                                                              \
    X(EQ, NONE, 2, 1)                                                                  \
    X(NE, NONE, 2, 1)                                                                  \
    X(LT, NONE, 2, 1)                                                                  \
    X(LE, NONE, 2, 1)                                                                  \
    X(GT, NONE, 2, 1)                                                                  \
    X(GE, NONE, 2, 1)                                                                  \
    X(IN, NONE, 2, 1)                                                                  \
    X(ADD, NONE, 2, 1)                                                                 \
    X(SUB, NONE, 2, 1)                                                                 \
    X(MUL, NONE, 2, 1)                                                                 \
    X(SET, COUNT, 0, 1)                                                                \
    X(RECORD, KEYS, 0, 1)                                                              \
    X(CALL, CALL, 0, 1)                                                                \
    X(AND, SKIP, 1, 0)    /* skips if the top is false, and then keeps it */           \
    X(OR, SKIP, 1, 0)     /* skips if the top is true, and then keeps it */            \
    X(UNLESS, SKIP, 1, 0) /* skips if the top is false */                              \
    X(JUMP, SKIP, 0, 0)                                                                \
    X(REQUIRE, BOOL, 1, 0) /* returns false unless the top equals the operand */       \
    X(ACCEPT, NONE, 0, 0)  /* returns true */                                          \
    X(RETURN, NONE, 1, 0)

enum dw_op {
#define X(name, ...) DW_OP_##name,
    DW_OPCODES(X)
#undef X
        DW_OP_COUNT
};

struct dw_op_info {
    const char *name;
    enum dw_operand operand;
    uint8_t pops, pushes;
};

extern const struct dw_op_info dw_op_info[DW_OP_COUNT];

enum { DW_OPERAND_MAX = (1 << 24) - 1 };

static inline enum dw_op dw_op_of(uint32_t instruction)
{
    return (enum dw_op)(instruction & 0xff);
}

static inline uint32_t dw_operand_of(uint32_t instruction)
{
    return instruction >> 8;
}

static inline uint32_t dw_instruction(enum dw_op op, uint32_t operand)
{
    return (uint32_t)op | operand << 8;
}
