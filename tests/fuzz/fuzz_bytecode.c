// Whatever the verifier accepts, the VM must run within the stack that the verifier asked for.
//
// Each two bytes of input are an opcode and its operand.
#include "engine/vm/vm.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const char *evaluate_leaf(void *context, size_t leaf, bool *value)
{
    (void)context;
    *value = leaf == 0;
    return leaf == 2 ? "no value" : NULL;
}

static void run(const struct dw_program *program, uint32_t start, const struct dw_event *request)
{
    dw_autofree struct dw_value *stack = malloc(program->stack_size * sizeof(*stack));
    struct dw_vm vm = { .program = program, .stack = stack, .leaf = evaluate_leaf };
    struct dw_value result;
    dw_vm_begin(&vm, request);
    if (dw_vm_run(&vm, start, &result) ? result.kind == DW_NULL : !vm.error)
        abort();
    dw_arena_free(&vm.scratch);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    // DUP and SET can double a value's size again and again, which no compiled code does.
    enum { CODE_MAX = 40 };
    size_t count = size / 2;
    if (count < 2 || count > CODE_MAX)
        return 0;
    dw_autofree uint32_t *code = malloc(--count * sizeof(*code));
    for (size_t i = 0; code && i < count; i++)
        code[i] = data[2 * i + 2] | (uint32_t)data[2 * i + 3] << 8;

    struct dw_uid uid = { DW_STR("a"), DW_STR("b") };
    struct dw_str names[] = { DW_STR("a"), DW_STR("") };
    struct dw_value constants[] = {
        dw_bool(false),
        dw_bool(true),
        dw_long(INT64_MIN),
        dw_long(-1),
        dw_string(names[0]),
        dw_string(DW_STR("::1/64")),
        dw_string(DW_STR("1.5")),
        dw_string(DW_STR("1969-01-01")),
        dw_string(DW_STR("-9223372036854775807ms")),
        dw_entity(&uid),
    };
    struct dw_guard guard = { .probe = data[0] % 2, .resume = data[1] };
    struct dw_rule_code rule = { { 0, (uint32_t)count }, &guard, 1 };
    struct dw_rule source = { 0 };
    struct dw_program program = {
        .policy = &(struct dw_policy){ .rules = &source, .rule_count = 1 },
        .code = code,
        .code_count = count,
        .constants = constants,
        .constant_count = DW_COUNT(constants),
        .name_lists = (struct dw_names[]){ { names, 0 }, { names, 1 }, { names, 2 } },
        .name_list_count = 3,
        .patterns = &(struct dw_pattern){ names, 2 },
        .pattern_count = 1,
        .rules = &rule,
        .rule_count = 1,
        .probes = &(struct dw_chunk){ data[0] / 2, (uint32_t)count },
        .probe_count = 1,
        .leaf_count = 3,
        .provider_count = 1,
    };
    struct dw_error err;
    if (!code || !dw_program_verify(&program, &err))
        return 0;
    dw_autobuf struct dw_buf listing = { 0 };
    dw_program_print(&listing, &program);

    struct dw_field field = { names[0], dw_entity(&uid) };
    struct dw_entity_data entity = { uid, dw_record(&field, 1), dw_record(&field, 1),
                                     dw_set(NULL, 0), dw_set(NULL, 0) };
    struct dw_event request = { .action = uid,
                                .principal = dw_entity(&uid),
                                .context = entity.attributes,
                                .entities = &(struct dw_entities){ .items = &entity, .count = 1 } };
    run(&program, 0, &request);
    run(&program, guard.resume, &request);
    run(&program, program.probes->start, &request);
    return 0;
}
