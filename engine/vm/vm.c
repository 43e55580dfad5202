#include "engine/vm/field.h"
#include "engine/vm/operations.h"

void dw_vm_begin(struct dw_vm *vm, const struct dw_event *request)
{
    if (vm->scratch_used)
        dw_arena_reset(&vm->scratch);
    vm->scratch_used = false;
    vm->lookup_count = 0;
    vm->entities = request->entities;
    vm->variables[DW_VAR_PRINCIPAL] = request->principal;
    vm->variables[DW_VAR_ACTION] = dw_entity(&request->action);
    vm->variables[DW_VAR_RESOURCE] = request->resource;
    vm->variables[DW_VAR_CONTEXT] = request->context.kind == DW_NULL
                                        ? (struct dw_value){ .kind = DW_RECORD }
                                        : request->context;
}

static bool equal(struct dw_value a, struct dw_value b)
{
    if (a.kind != b.kind)
        return false;
    if (a.kind == DW_STRING)
        return dw_same_text(dw_value_str(a), dw_value_str(b));
    if (a.kind == DW_ENTITY)
        return dw_same_uid(a.uid, b.uid);
    return a.kind == DW_LONG ? a.number == b.number : dw_value_equal(a, b);
}

static bool order(struct dw_vm *vm, struct dw_value *values, enum dw_op op)
{
    enum dw_kind kind = values[0].kind;
    if (kind != DW_LONG && kind != DW_DATETIME && kind != DW_DURATION)
        return dw_vm_fail_type(vm, "Long, datetime or duration", values[0]);
    if (!dw_vm_expect(vm, values[1], kind))
        return false;
    int64_t a = values[0].number, b = values[1].number;
    bool holds = op == DW_OP_LT ? a < b : op == DW_OP_LE ? a <= b : op == DW_OP_GT ? a > b : a >= b;
    values[0] = dw_bool(holds);
    return true;
}

static bool calculate(struct dw_vm *vm, struct dw_value *values, enum dw_op op)
{
    if (!dw_vm_expect(vm, values[0], DW_LONG) || !dw_vm_expect(vm, values[1], DW_LONG))
        return false;
    int64_t a = values[0].number, b = values[1].number, *result = &values[0].number;
    bool overflow = op == DW_OP_ADD   ? __builtin_add_overflow(a, b, result)
                    : op == DW_OP_SUB ? __builtin_sub_overflow(a, b, result)
                                      : __builtin_mul_overflow(a, b, result);
    const char *sign = op == DW_OP_ADD ? "+" : op == DW_OP_SUB ? "-" : "*";
    return !overflow ||
           dw_vm_fail(vm, "integer overflow in %lld %s %lld", (long long)a, sign, (long long)b);
}

static bool negate(struct dw_vm *vm, struct dw_value *value)
{
    if (!dw_vm_expect(vm, *value, DW_LONG))
        return false;
    if (value->number == INT64_MIN)
        return dw_vm_fail_about(vm, "integer overflow in -(", *value, ")");
    value->number = -value->number;
    return true;
}

static bool invert(struct dw_vm *vm, struct dw_value *value)
{
    if (!dw_vm_expect(vm, *value, DW_BOOL))
        return false;
    value->number = !value->number;
    return true;
}

static bool like(struct dw_vm *vm, struct dw_value *value, const struct dw_pattern *pattern)
{
    if (!dw_vm_expect(vm, *value, DW_STRING))
        return false;
    *value = dw_bool(dw_pattern_matches(pattern, dw_value_str(*value)));
    return true;
}

static bool is_type(struct dw_vm *vm, struct dw_value *value, struct dw_value type)
{
    if (!dw_vm_expect(vm, *value, DW_ENTITY))
        return false;
    *value = dw_bool(dw_same_text(value->uid->type, dw_value_str(type)));
    return true;
}

static bool make_set(struct dw_vm *vm, struct dw_value *values, size_t count)
{
    struct dw_value *items = dw_vm_allocate(vm, count, sizeof(*items));
    if (!items)
        return false;
    values[0] = dw_set(memcpy(items, values, count * sizeof(*items)), count);
    return true;
}

static bool make_record(struct dw_vm *vm, struct dw_value *values, const struct dw_names *keys)
{
    struct dw_field *fields = dw_vm_allocate(vm, keys->count, sizeof(*fields));
    if (!fields)
        return false;
    for (size_t i = 0; i < keys->count; i++)
        fields[i] = (struct dw_field){ keys->items[i], values[i] };
    values[0] = dw_record(fields, keys->count);
    return true;
}

static bool load_variable(struct dw_vm *vm, struct dw_value *out, uint32_t variable)
{
    *out = vm->variables[variable];
    return out->kind != DW_NULL ||
           dw_vm_fail(vm, "the request has no %s", dw_variable_names[variable]);
}

static bool load_leaf(struct dw_vm *vm, struct dw_value *out, uint32_t leaf)
{
    bool holds = false;
    vm->error = vm->leaf(vm->context, leaf, &holds);
    *out = dw_bool(holds);
    return !vm->error;
}

static bool load_provided(struct dw_vm *vm, struct dw_value *out, uint32_t call)
{
    *out = vm->provided ? vm->provided[call] : (struct dw_value){ 0 };
    return out->kind != DW_NULL || dw_vm_fail(vm, "no provider was called");
}

static bool load_attribute(struct dw_vm *vm, struct dw_value *value, struct dw_value name)
{
    if (value->kind == DW_RECORD) {
        struct dw_value field = dw_field_of(*value, dw_value_str(name));
        if (field.kind != DW_NULL) {
            *value = field;
            return true;
        }
    }
    return dw_vm_attribute(vm, value, dw_value_str(name));
}

// Runs an instruction that goes on to the next one. `*top` is just above the stack's last value.
static inline bool step(struct dw_vm *vm, enum dw_op op, uint32_t operand, struct dw_value **top)
{
    const struct dw_program *program = vm->program;
    switch (op) {
    case DW_OP_CONST:
        *(*top)++ = program->constants[operand];
        return true;
    case DW_OP_VAR:
        return load_variable(vm, (*top)++, operand);
    case DW_OP_LEAF:
        return load_leaf(vm, (*top)++, operand);
    case DW_OP_PROVIDER:
        return load_provided(vm, (*top)++, operand);
    case DW_OP_DUP:
        **top = (*top)[-1];
        ++*top;
        return true;
    case DW_OP_POP:
        --*top;
        return true;
    case DW_OP_ATTR:
        return load_attribute(vm, *top - 1, program->constants[operand]);
    case DW_OP_HAS:
        return dw_vm_has(vm, *top - 1, &program->name_lists[operand]);
    case DW_OP_LIKE:
        return like(vm, *top - 1, &program->patterns[operand]);
    case DW_OP_IS:
        return is_type(vm, *top - 1, program->constants[operand]);
    case DW_OP_BOOL:
        return dw_vm_expect(vm, (*top)[-1], DW_BOOL);
    case DW_OP_NOT:
        return invert(vm, *top - 1);
    case DW_OP_NEGATE:
        return negate(vm, *top - 1);
    case DW_OP_EQ:
    case DW_OP_NE:
        --*top;
        (*top)[-1] = dw_bool(equal((*top)[-1], **top) == (op == DW_OP_EQ));
        return true;
    case DW_OP_LT:
    case DW_OP_LE:
    case DW_OP_GT:
    case DW_OP_GE:
        return order(vm, --*top - 1, op);
    case DW_OP_IN:
        return dw_vm_in(vm, --*top - 1);
    case DW_OP_ADD:
    case DW_OP_SUB:
    case DW_OP_MUL:
        return calculate(vm, --*top - 1, op);
    case DW_OP_SET:
        *top -= operand;
        return make_set(vm, (*top)++, operand);
    case DW_OP_RECORD:
        *top -= program->name_lists[operand].count;
        return make_record(vm, (*top)++, &program->name_lists[operand]);
    case DW_OP_CALL:
        *top -= dw_function_info[operand].operands;
        return dw_vm_call(vm, (*top)++, (enum dw_function)operand);
    default:
        return dw_vm_fail(vm, "wrong number of arguments for `%s`", dw_function_info[operand].name);
    }
}

bool dw_vm_run(struct dw_vm *vm, uint32_t start, struct dw_value *out)
{
    struct dw_value *top = vm->stack;
    for (const uint32_t *next = vm->program->code + start;;) {
        enum dw_op op = dw_op_of(*next);
        uint32_t operand = dw_operand_of(*next++);
        if (op < DW_OP_AND) {
            if (!step(vm, op, operand, &top))
                return false;
        } else if (op == DW_OP_RETURN || op == DW_OP_ACCEPT) {
            *out = op == DW_OP_RETURN ? top[-1] : dw_bool(true);
            return true;
        } else if (op == DW_OP_JUMP) {
            next += operand;
        } else if (!dw_vm_expect(vm, *--top, DW_BOOL)) {
            return false;
        } else if (op == DW_OP_REQUIRE) {
            if (top->number != operand) {
                *out = dw_bool(false);
                return true;
            }
        } else if (top->number == (op == DW_OP_OR)) {
            next += operand;
            top += op != DW_OP_UNLESS;
        }
    }
}
