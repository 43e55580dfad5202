#include "lang/bytecode/packed.h"
#include "lang/bytecode/program.h"
#include "tests/unit/engine/rig.h"

#define OP(name, operand) (DW_OP_##name | (operand) << 8)

TEST(the_verifier_refuses_what_the_vm_would_trip_over)
{
    static const struct {
        const char *problem;
        size_t count;
        uint32_t code[6];
    } cases[] = {
        { NULL, 4, { OP(CONST, 0), OP(AND, 1), OP(CONST, 0), OP(RETURN, 0) } },
        { "unknown instruction", 1, { DW_OP_COUNT } },
        { "out of range", 2, { OP(CONST, 1), OP(RETURN, 0) } },
        { "out of range", 2, { OP(VAR, 4), OP(RETURN, 0) } },
        { "out of range", 2, { OP(LEAF, 0), OP(RETURN, 0) } },
        { "out of range", 2, { OP(CALL, DW_FUNCTION_COUNT), OP(RETURN, 0) } },
        { "not a string", 3, { OP(VAR, 0), OP(ATTR, 0), OP(RETURN, 0) } },
        { "too short", 3, { OP(CONST, 0), OP(EQ, 0), OP(RETURN, 0) } },
        { "too short", 3, { OP(CONST, 0), OP(SET, 2), OP(RETURN, 0) } },
        { "past its end", 1, { OP(CONST, 0) } },
        { "past its end", 2, { OP(JUMP, 1), OP(ACCEPT, 0) } },
        { "left on the stack", 2, { OP(CONST, 0), OP(ACCEPT, 0) } },
        { "no path", 2, { OP(ACCEPT, 0), OP(ACCEPT, 0) } },
        { "different stacks", 4, { OP(CONST, 0), OP(UNLESS, 1), OP(CONST, 0), OP(RETURN, 0) } },
    };
    for (size_t i = 0; i < DW_COUNT(cases); i++) {
        struct dw_value constant = dw_bool(true);
        struct dw_chunk chunk = { 0, (uint32_t)cases[i].count };
        struct dw_program program = { .code = (uint32_t *)cases[i].code,
                                      .code_count = cases[i].count,
                                      .constants = &constant,
                                      .constant_count = 1,
                                      .probes = &chunk,
                                      .probe_count = 1 };
        struct dw_error err = { 0 };
        bool ok = dw_program_verify(&program, &err);
        if (ok != !cases[i].problem || (!ok && !strstr(err.message, cases[i].problem)))
            fail_msg("case %zu: %s", i, err.message);
    }
}

TEST(the_listing_shows_guards_and_code)
{
    RIG(rig);
    struct dw_error err;
    struct dw_program *program = dw_program_compile(
        rig_cedar(&rig, "@id(\"r\\n\") forbid (principal, action == Action::\"a\", resource)"
                        "when { context.p like \"/x/*\" || context.p == \"y\" }"
                        "unless { [2, 1].contains(context.n) };"),
        &err);
    assert_non_null(program);
    dw_autobuf struct dw_buf text = { 0 };
    dw_program_print(&text, program);
    const char *const lines[] = {
        "rule 0: forbid r\\x0a\n",
        "  index probe 0 == Action::\"a\", then from 0004\n",
        "  index probe 1 starts with \"/x/\" or == \"y\", then from 0014\n",
        "  0006  LIKE     \"/x/\" * \"\"\n  0007  OR       -> 0013\n",
        "  0014  CONST    [1, 2]\n",
        "  0018  REQUIRE  false\n  0019  ACCEPT\n",
        "probe 1:\n  0022  VAR      context\n  0023  ATTR     \"p\"\n  0024  RETURN\n",
    };
    for (size_t i = 0; i < DW_COUNT(lines); i++) {
        if (!strstr(dw_buf_text(&text), lines[i]))
            fail_msg("no `%s` in:\n%s", lines[i], dw_buf_text(&text));
    }

    program->rules[0].guards[0].resume++;
    assert_false(dw_program_verify(program, &err));
    assert_non_null(strstr(err.message, "cannot resume"));
    dw_program_free(program);
}

TEST(packed_values_are_equal_exactly_when_the_values_are)
{
    RIG(rig);
    static const char long_text[20000];
    const struct dw_uid uids[] = { { DW_STR("a"), DW_STR("bc") }, { DW_STR("ab"), DW_STR("c") } };
    const struct dw_ip ips[] = { { { 1 }, 32, false }, { { 1 }, 32, true }, { { 1 }, 8, false } };
    struct dw_value items[] = { dw_string(DW_STR("a")), dw_entity(&uids[0]) };
    struct dw_field field = { DW_STR("a"), dw_entity(&uids[0]) };
    const struct dw_value values[] = {
        dw_long(1),
        dw_bool(true),
        dw_long(INT64_MIN),
        { .kind = DW_DECIMAL, .number = 1 },
        dw_string(DW_STR("")),
        dw_string((struct dw_str){ long_text, 127 }),
        dw_string((struct dw_str){ long_text, 128 }),
        dw_string((struct dw_str){ long_text, sizeof(long_text) }),
        dw_entity(&uids[0]),
        dw_entity(&uids[1]),
        dw_set(NULL, 0),
        dw_record(NULL, 0),
        dw_set(items, 2),
        dw_record(&field, 1),
        { .kind = DW_IP, .ip = &ips[0] },
        { .kind = DW_IP, .ip = &ips[1] },
        { .kind = DW_IP, .ip = &ips[2] },
    };
    for (size_t i = 0; i < DW_COUNT(values); i++) {
        struct dw_str packed = dw_pack_new(&rig.arena, values[i]);
        struct dw_value back;
        assert_true(dw_unpack(&rig.arena, packed, &back) && dw_value_equal(back, values[i]));
        assert_false(dw_unpack(&rig.arena, (struct dw_str){ packed.data, packed.len - 1 }, &back));
        for (size_t j = 0; j < i; j++)
            assert_false(dw_str_equal(packed, dw_pack_new(&rig.arena, values[j])));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_verifier_refuses_what_the_vm_would_trip_over),
        cmocka_unit_test(the_listing_shows_guards_and_code),
        cmocka_unit_test(packed_values_are_equal_exactly_when_the_values_are),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
