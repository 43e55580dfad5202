// Compiles expressions, storing equal constants once so that equal expressions have equal code.
#include "lang/bytecode/compiler.h"
#include "lang/bytecode/packed.h"

void dw_emit(struct dw_compiler *compiler, enum dw_op op, size_t operand)
{
    if (operand > DW_OPERAND_MAX || dw_compiler_here(compiler) >= DW_OPERAND_MAX) {
        compiler->too_large = true;
        return;
    }
    uint32_t instruction = dw_instruction(op, (uint32_t)operand);
    dw_buf_add(&compiler->code, &instruction, sizeof(instruction));
}

// Makes the jump at `at` land here, and returns the operand that it had.
static uint32_t land(struct dw_compiler *compiler, uint32_t at)
{
    if (at >= dw_compiler_here(compiler))
        return 0;
    uint32_t jump;
    memcpy(&jump, compiler->code.data + at * sizeof(jump), sizeof(jump));
    uint32_t landed = dw_instruction(dw_op_of(jump), dw_compiler_here(compiler) - at - 1);
    memcpy(compiler->code.data + at * sizeof(jump), &landed, sizeof(landed));
    return dw_operand_of(jump);
}

static uint32_t emit_jump(struct dw_compiler *compiler, enum dw_op op, uint32_t note)
{
    uint32_t at = dw_compiler_here(compiler);
    dw_emit(compiler, op, note);
    return at;
}

// Numbers what `compiler->key` holds, and says whether it is new.
static bool intern_key(struct dw_compiler *compiler, struct dw_interner *table, uint32_t *number)
{
    size_t known = table->count;
    *number = 0;
    compiler->scratch.failed |= compiler->key.failed;
    bool added = dw_intern(table, &compiler->scratch, dw_buf_str(&compiler->key), number);
    dw_buf_clear(&compiler->key);
    return added && *number == known;
}

static uint32_t constant(struct dw_compiler *compiler, struct dw_value value)
{
    struct dw_program *program = compiler->program;
    uint32_t number;
    dw_pack_append(&compiler->key, value);
    if (intern_key(compiler, &compiler->constants, &number)) {
        struct dw_value *slot =
            DW_PUSH(&program->arena, program->constants, program->constant_count);
        if (slot)
            *slot = value;
    }
    return number;
}

static void key_of_strings(struct dw_compiler *compiler, const struct dw_str *items, size_t count)
{
    for (size_t i = 0; i < count; i++)
        dw_pack_append(&compiler->key, dw_string(items[i]));
}

static uint32_t name_list(struct dw_compiler *compiler, struct dw_names names)
{
    struct dw_program *program = compiler->program;
    uint32_t number;
    key_of_strings(compiler, names.items, names.count);
    if (intern_key(compiler, &compiler->name_lists, &number)) {
        struct dw_names *slot =
            DW_PUSH(&program->arena, program->name_lists, program->name_list_count);
        if (slot)
            *slot = names;
    }
    return number;
}

static uint32_t pattern(struct dw_compiler *compiler, struct dw_pattern wanted)
{
    struct dw_program *program = compiler->program;
    uint32_t number;
    key_of_strings(compiler, wanted.pieces, wanted.count);
    if (intern_key(compiler, &compiler->patterns, &number)) {
        struct dw_pattern *slot =
            DW_PUSH(&program->arena, program->patterns, program->pattern_count);
        if (slot)
            *slot = wanted;
    }
    return number;
}

// A literal, or a constructor such as `ip("10.0.0.0/8")` of a well-formed one.
static bool fold_scalar(struct dw_arena *arena, const struct dw_expr *expr, struct dw_value *out)
{
    if (expr->kind == DW_EXPR_LITERAL) {
        *out = expr->value;
        return true;
    }
    if (expr->kind != DW_EXPR_CALL || expr->operand_count != 1)
        return false;
    enum dw_kind kind = dw_extension_kind(dw_str_of(dw_function_info[expr->function].name));
    const struct dw_expr *text = expr->operands[0];
    if (kind == DW_NULL || text->kind != DW_EXPR_LITERAL || text->value.kind != DW_STRING)
        return false;
    struct dw_ip *ip = DW_NEW(arena, struct dw_ip);
    return ip && dw_extension_parse(kind, dw_value_str(text->value), ip, out);
}

static bool fold(struct dw_arena *arena, const struct dw_expr *expr, struct dw_value *out)
{
    if (expr->kind != DW_EXPR_SET)
        return fold_scalar(arena, expr, out);
    struct dw_value *items = DW_NEW_ARRAY(arena, struct dw_value, expr->operand_count);
    for (size_t i = 0; i < expr->operand_count; i++) {
        if (!items || !fold_scalar(arena, expr->operands[i], &items[i]))
            return false;
    }
    *out = dw_set(items, expr->operand_count);
    return true;
}

static void emit_operands(struct dw_compiler *compiler, const struct dw_expr *expr)
{
    for (size_t i = 0; i < expr->operand_count; i++)
        dw_emit_expr(compiler, expr->operands[i]);
}

// Until it lands, each jump's operand holds the place of the jump before it.
static void emit_chain(struct dw_compiler *compiler, const struct dw_expr *expr, enum dw_op op)
{
    uint32_t last = 0;
    dw_emit_expr(compiler, expr->operands[0]);
    for (size_t i = 1; i < expr->operand_count; i++) {
        last = emit_jump(compiler, op, last);
        dw_emit_expr(compiler, expr->operands[i]);
    }
    dw_emit(compiler, DW_OP_BOOL, 0);
    for (size_t i = 1; i < expr->operand_count; i++)
        last = land(compiler, last);
}

static void emit_if(struct dw_compiler *compiler, const struct dw_expr *expr)
{
    dw_emit_expr(compiler, expr->operands[0]);
    uint32_t to_else = emit_jump(compiler, DW_OP_UNLESS, 0);
    dw_emit_expr(compiler, expr->operands[1]);
    uint32_t to_end = emit_jump(compiler, DW_OP_JUMP, 0);
    land(compiler, to_else);
    dw_emit_expr(compiler, expr->operands[2]);
    land(compiler, to_end);
}

// In `e is T in x`, x is evaluated only if e is a T.
static void emit_is(struct dw_compiler *compiler, const struct dw_expr *expr)
{
    uint32_t type = constant(compiler, dw_string(expr->name));
    dw_emit_expr(compiler, expr->operands[0]);
    if (expr->operand_count == 1) {
        dw_emit(compiler, DW_OP_IS, type);
        return;
    }
    dw_emit(compiler, DW_OP_DUP, 0);
    dw_emit(compiler, DW_OP_IS, type);
    uint32_t to_else = emit_jump(compiler, DW_OP_UNLESS, 0);
    dw_emit_expr(compiler, expr->operands[1]);
    dw_emit(compiler, DW_OP_IN, 0);
    uint32_t to_end = emit_jump(compiler, DW_OP_JUMP, 0);
    land(compiler, to_else);
    dw_emit(compiler, DW_OP_POP, 0);
    dw_emit(compiler, DW_OP_CONST, constant(compiler, dw_bool(false)));
    land(compiler, to_end);
}

// The instruction that takes the operands of `expr` from the stack.
static void emit_operator(struct dw_compiler *compiler, const struct dw_expr *expr)
{
    static const enum dw_op binary[] = {
        [DW_EQ] = DW_OP_EQ,   [DW_NE] = DW_OP_NE,   [DW_LT] = DW_OP_LT, [DW_LE] = DW_OP_LE,
        [DW_GT] = DW_OP_GT,   [DW_GE] = DW_OP_GE,   [DW_IN] = DW_OP_IN, [DW_ADD] = DW_OP_ADD,
        [DW_SUB] = DW_OP_SUB, [DW_MUL] = DW_OP_MUL,
    };
    enum dw_op op = DW_OP_RETURN;
    size_t operand = 0;
    switch (expr->kind) {
    case DW_EXPR_VARIABLE:
        op = DW_OP_VAR, operand = expr->variable;
        break;
    case DW_EXPR_NOT:
        op = DW_OP_NOT;
        break;
    case DW_EXPR_NEGATE:
        op = DW_OP_NEGATE;
        break;
    case DW_EXPR_BINARY:
        op = binary[expr->op];
        break;
    case DW_EXPR_ATTR:
        op = DW_OP_ATTR, operand = constant(compiler, dw_string(expr->name));
        break;
    case DW_EXPR_HAS:
        op = DW_OP_HAS, operand = name_list(compiler, expr->names);
        break;
    case DW_EXPR_LIKE:
        op = DW_OP_LIKE, operand = pattern(compiler, expr->pattern);
        break;
    case DW_EXPR_SET:
        op = DW_OP_SET, operand = expr->operand_count;
        break;
    case DW_EXPR_RECORD:
        op = DW_OP_RECORD, operand = name_list(compiler, expr->names);
        break;
    case DW_EXPR_CALL:
        op = DW_OP_CALL, operand = expr->function;
        break;
    case DW_EXPR_TEMPORAL:
        op = DW_OP_LEAF, operand = expr->leaf->index;
        break;
    case DW_EXPR_PROVIDER:
        op = DW_OP_PROVIDER, operand = expr->provider->index;
        break;
    default:
        compiler->unexpanded = true;
    }
    dw_emit(compiler, op, operand);
}

void dw_emit_expr(struct dw_compiler *compiler, const struct dw_expr *expr)
{
    struct dw_value value;
    if (fold(&compiler->program->arena, expr, &value)) {
        dw_emit(compiler, DW_OP_CONST, constant(compiler, value));
    } else if (expr->kind == DW_EXPR_AND || expr->kind == DW_EXPR_OR) {
        emit_chain(compiler, expr, expr->kind == DW_EXPR_AND ? DW_OP_AND : DW_OP_OR);
    } else if (expr->kind == DW_EXPR_IF) {
        emit_if(compiler, expr);
    } else if (expr->kind == DW_EXPR_IS) {
        emit_is(compiler, expr);
    } else if (expr->kind == DW_EXPR_CALL &&
               expr->operand_count != dw_function_info[expr->function].operands) {
        dw_emit(compiler, DW_OP_MISCALL, expr->function);
    } else {
        emit_operands(compiler, expr);
        emit_operator(compiler, expr);
    }
}

uint32_t dw_emit_probe(struct dw_compiler *compiler, const struct dw_expr *expr)
{
    struct dw_program *program = compiler->program;
    uint32_t start = dw_compiler_here(compiler), number;
    size_t offset = compiler->code.len;
    dw_emit_expr(compiler, expr);
    dw_emit(compiler, DW_OP_RETURN, 0);
    dw_buf_add(&compiler->key, dw_buf_text(&compiler->code) + offset, compiler->code.len - offset);
    if (!intern_key(compiler, &compiler->probes, &number)) {
        dw_buf_truncate(&compiler->code, offset);
        return number;
    }
    struct dw_chunk *chunk = DW_PUSH(&program->arena, program->probes, program->probe_count);
    if (chunk)
        *chunk = (struct dw_chunk){ start, dw_compiler_here(compiler) };
    return number;
}
