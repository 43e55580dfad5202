// The index must never change a decision, errors included.
#include "engine/vm/vm.h"
#include "tests/unit/engine/rig.h"

enum { RULES = 40, REQUESTS = 60 };

static const char *subject(struct dice *dice)
{
    return PICK(dice, "context.a", "context.a", "context.b", "principal");
}

static const char *literal(struct dice *dice)
{
    return PICK(dice, "\"ab\"", "\"a\"", "\"\"", "\"abb\"", "1", "true", "U::\"ab\"", "G::\"ab\"");
}

static void put_test(struct dice *dice, struct dw_buf *out, const char *about)
{
    const char *value = literal(dice), *other = literal(dice);
    switch (roll(dice, 10)) {
    case 0:
        dw_buf_printf(out, "%s == %s", value, about);
        break;
    case 1:
        dw_buf_printf(out, "[%s, %s].contains(%s)", value, other, about);
        break;
    case 2:
    case 3:
        dw_buf_printf(out, "%s like \"%s\"", about,
                      PICK(dice, "a*", "ab*", "*b", "*ab", "*", "a*b", "*a*", "ab", "", "a*b*",
                           "*b*", "*ba*", "*ab*", "*b*b*", "**", "a**"));
        break;
    case 4:
        dw_buf_printf(out, "%s in %s", about,
                      PICK(dice, "G::\"ab\"", "[U::\"a\", G::\"ab\"]", "[]"));
        break;
    case 5:
        dw_buf_printf(out, "%s is %s", about, PICK(dice, "U", "G", "U in G::\"ab\""));
        break;
    case 6:
        dw_buf_add_text(out, PICK(dice, "context has a", "context has b", "context.b < 2"));
        break;
    default:
        dw_buf_printf(out, "%s %s %s", about, PICK(dice, "==", "==", "!="), value);
    }
}

static void put_rule(struct dice *dice, struct dw_buf *out)
{
    dw_buf_printf(out, "permit (principal %s, ", PICK(dice, "", "", "is U", "in G::\"ab\""));
    dw_buf_printf(out, "action %s, resource)",
                  PICK(dice, "", "== Action::\"a\"", "in [Action::\"a\", Action::\"b\"]"));
    for (size_t clauses = roll(dice, 4); clauses > 0; clauses--) {
        const char *about = subject(dice), *joint = PICK(dice, " || ", " || ", " && ");
        dw_buf_add_text(out, PICK(dice, " when { ", " when { ", " when { ", " unless { "));
        for (size_t terms = roll(dice, 3); terms > 0; terms--) {
            put_test(dice, out, roll(dice, 5) ? about : subject(dice));
            dw_buf_add_text(out, joint);
        }
        put_test(dice, out, about);
        dw_buf_add_text(out, " }");
    }
    dw_buf_add_text(out, ";\n");
}

static const struct dw_uid uids[] = {
    { DW_STR_INIT("U"), DW_STR_INIT("ab") },
    { DW_STR_INIT("U"), DW_STR_INIT("a") },
    { DW_STR_INIT("G"), DW_STR_INIT("ab") },
};

static struct dw_value random_value(struct dice *dice)
{
    const struct dw_value others[] = {
        { 0 }, dw_long(1), dw_bool(true), dw_entity(&uids[0]), dw_entity(&uids[2]), dw_set(NULL, 0)
    };
    if (roll(dice, 2))
        return others[roll(dice, DW_COUNT(others))];
    return dw_string(dw_str_of(PICK(dice, "", "a", "ab", "abb", "bab", "b")));
}

// Runs every rule from its first instruction. Returns how many were satisfied.
static size_t expect_same_without_index(struct dw_vm *vm, const struct dw_event *request,
                                        const struct dw_decision *decision, uint64_t seed)
{
    size_t permits = 0, errors = 0;
    dw_vm_begin(vm, request);
    for (size_t rule = 0; rule < RULES; rule++) {
        struct dw_value value;
        bool ran = dw_vm_run(vm, vm->program->rules[rule].chunk.start, &value);
        bool permitted = permits < decision->permit_count && decision->permits[permits] == rule;
        bool erred = errors < decision->error_count && decision->errors[errors].rule == rule;
        if (erred == ran || permitted != (ran && value.number))
            fail_msg("seed %llu, rule %zu", (unsigned long long)seed, rule);
        if (erred)
            assert_string_equal(decision->errors[errors].message, vm->error);
        permits += permitted;
        errors += erred;
    }
    assert_int_equal(permits + errors, decision->permit_count + decision->error_count);
    return permits;
}

static size_t try_seed(uint64_t seed)
{
    RIG(rig);
    struct dice dice = { seed };
    struct dw_error err;
    dw_autobuf struct dw_buf text = { 0 };
    for (size_t i = 0; i < RULES; i++)
        put_rule(&dice, &text);
    struct dw_policy *policy = rig_cedar(&rig, dw_buf_text(&text));
    struct dw_engine *engine = rig_engine(&rig, policy);
    struct dw_program *program = dw_program_compile(policy, &err);
    assert_non_null(program);
    struct dw_vm vm = { .program = program,
                        .stack = DW_NEW_ARRAY(&rig.arena, struct dw_value, program->stack_size) };
    struct dw_value group = dw_entity(&uids[2]);
    struct dw_entity_data member = { .uid = uids[0], .parents = dw_set(&group, 1) };
    const struct dw_entities *entities = dw_entities_new(&rig.arena, &member, 1, NULL, &err);

    size_t satisfied = 0;
    for (size_t i = 0; i < REQUESTS; i++) {
        struct dw_field context[] = { { DW_STR("a"), { 0 } }, { DW_STR("b"), { 0 } } };
        context[0].value = random_value(&dice);
        context[1].value = random_value(&dice);
        struct dw_event request = { .principal = dw_entity(&uids[i % DW_COUNT(uids)]),
                                    .action = { DW_STR("Action"), { &"abc"[roll(&dice, 3)], 1 } },
                                    .context = dw_record(context, 2),
                                    .entities = entities };
        struct dw_decision decision;
        dw_engine_decide(engine, &request, &decision);
        satisfied += expect_same_without_index(&vm, &request, &decision, seed);
    }
    dw_arena_free(&vm.scratch);
    dw_program_free(program);
    return satisfied;
}

TEST(decisions_are_those_of_running_every_rule)
{
    size_t satisfied = 0;
    for (uint64_t seed = 0; seed < seed_count(150); seed++)
        satisfied += try_seed(seed);
    assert_true(satisfied > 150 * REQUESTS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(decisions_are_those_of_running_every_rule),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
