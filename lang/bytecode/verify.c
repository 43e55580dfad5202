#include "lang/bytecode/program.h"

struct verifier {
    struct dw_program *program;
    uint32_t *heights; // One more than the stack's height before each instruction; 0 if unreached.
    struct dw_error *err;
};

static size_t operand_limit(const struct dw_program *program, enum dw_operand kind)
{
    switch (kind) {
    case DW_OPERAND_NONE:
        return 1;
    case DW_OPERAND_CONSTANT:
    case DW_OPERAND_NAME:
        return program->constant_count;
    case DW_OPERAND_NAMES:
    case DW_OPERAND_KEYS:
        return program->name_list_count;
    case DW_OPERAND_PATTERN:
        return program->pattern_count;
    case DW_OPERAND_VARIABLE:
        return DW_COUNT(dw_variable_names);
    case DW_OPERAND_FUNCTION:
    case DW_OPERAND_CALL:
        return DW_FUNCTION_COUNT;
    case DW_OPERAND_BOOL:
        return 2;
    case DW_OPERAND_LEAF:
        return program->leaf_count;
    case DW_OPERAND_PROVIDER:
        return program->provider_count;
    default:
        return SIZE_MAX;
    }
}

static size_t popped(const struct dw_program *program, const struct dw_op_info *info,
                     uint32_t operand)
{
    if (info->operand == DW_OPERAND_KEYS)
        return program->name_lists[operand].count;
    if (info->operand == DW_OPERAND_CALL)
        return dw_function_info[operand].operands;
    return info->operand == DW_OPERAND_COUNT ? operand : info->pops;
}

static bool refuse(struct verifier *verifier, size_t at, const char *problem)
{
    return dw_fail(verifier->err, 0, "invalid bytecode at %zu: %s", at, problem);
}

static bool reach(struct verifier *verifier, struct dw_chunk chunk, size_t at, size_t height)
{
    if (at >= chunk.end)
        return refuse(verifier, at, "the code runs past its end");
    if (verifier->heights[at] && verifier->heights[at] != height + 1)
        return refuse(verifier, at, "two paths leave different stacks");
    verifier->heights[at] = (uint32_t)height + 1;
    if (height > verifier->program->stack_size)
        verifier->program->stack_size = height;
    return true;
}

static bool check_instruction(struct verifier *verifier, struct dw_chunk chunk, size_t at)
{
    const struct dw_program *program = verifier->program;
    uint32_t operand = dw_operand_of(program->code[at]);
    enum dw_op op = dw_op_of(program->code[at]);
    if (!verifier->heights[at])
        return refuse(verifier, at, "no path leads here");
    if (op >= DW_OP_COUNT)
        return refuse(verifier, at, "unknown instruction");
    const struct dw_op_info *info = &dw_op_info[op];
    if (operand >= operand_limit(program, info->operand))
        return refuse(verifier, at, "the operand is out of range");
    if (info->operand == DW_OPERAND_NAME && program->constants[operand].kind != DW_STRING)
        return refuse(verifier, at, "the name is not a string");

    size_t before = verifier->heights[at] - 1, pops = popped(program, info, operand);
    if (pops > before)
        return refuse(verifier, at, "the stack is too short");
    size_t after = before - pops + info->pushes;
    if (op == DW_OP_RETURN || op == DW_OP_ACCEPT)
        return after == 0 || refuse(verifier, at, "values are left on the stack");
    bool keeps = op == DW_OP_AND || op == DW_OP_OR;
    if (info->operand == DW_OPERAND_SKIP &&
        !reach(verifier, chunk, at + 1 + operand, keeps ? before : after))
        return false;
    return op == DW_OP_JUMP || reach(verifier, chunk, at + 1, after);
}

// Jumps only go forward, so one pass sees every way into an instruction before checking it.
static bool check_chunk(struct verifier *verifier, struct dw_chunk chunk)
{
    if (chunk.start >= chunk.end || chunk.end > verifier->program->code_count)
        return refuse(verifier, chunk.start, "the code is out of range");
    memset(verifier->heights + chunk.start, 0, (chunk.end - chunk.start) * sizeof(uint32_t));
    verifier->heights[chunk.start] = 1;
    for (size_t at = chunk.start; at < chunk.end; at++) {
        if (!check_instruction(verifier, chunk, at))
            return false;
    }
    return true;
}

static bool check_rule(struct verifier *verifier, const struct dw_rule_code *rule)
{
    struct dw_chunk chunk = rule->chunk;
    if (chunk.start == chunk.end && rule->guard_count == 0)
        return true;
    if (!check_chunk(verifier, chunk))
        return false;
    for (size_t i = 0; i < rule->guard_count; i++) {
        const struct dw_guard *guard = &rule->guards[i];
        if (guard->probe >= verifier->program->probe_count)
            return refuse(verifier, chunk.start, "a guard's probe is out of range");
        if (guard->resume < chunk.start || guard->resume >= chunk.end ||
            verifier->heights[guard->resume] != 1)
            return refuse(verifier, guard->resume, "a guard cannot resume here");
    }
    return true;
}

bool dw_program_verify(struct dw_program *program, struct dw_error *err)
{
    dw_autofree uint32_t *heights = calloc(program->code_count + 1, sizeof(*heights));
    if (!heights)
        return dw_fail_memory(err);
    struct verifier verifier = { program, heights, err };
    program->stack_size = 0;
    for (size_t i = 0; i < program->probe_count; i++) {
        if (!check_chunk(&verifier, program->probes[i]))
            return false;
    }
    for (size_t i = 0; i < program->rule_count; i++) {
        if (!check_rule(&verifier, &program->rules[i]))
            return false;
    }
    return true;
}
