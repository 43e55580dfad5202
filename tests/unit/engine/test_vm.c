// Cedar's evaluation and its errors.
#include "lang/data/json.h"
#include "tests/unit/engine/rig.h"

static const char entities_json[] =
    "[{\"uid\": {\"type\": \"User\", \"id\": \"ann\"}, \"parents\": [{\"type\": \"Team\", \"id\": "
    "\"dev\"}], \"attrs\": {\"age\": 30, \"home\": {\"city\": \"Oslo\"}, \"boss\": {\"__entity\": "
    "{\"type\": \"User\", \"id\": \"gone\"}}}, \"tags\": {\"team\": \"red\"}},"
    " {\"uid\": {\"type\": \"Team\", \"id\": \"dev\"}, \"parents\": [{\"type\": \"Org\", \"id\": "
    "\"o\"}], \"attrs\": {}},"
    " {\"uid\": {\"type\": \"Action\", \"id\": \"read\"}, \"parents\": [{\"type\": \"Action\", "
    "\"id\": \"any\"}], \"attrs\": {}}]";

static const char request_json[] =
    "{\"principal\": \"User::\\\"ann\\\"\", \"action\": \"Action::\\\"read\\\"\", \"resource\": "
    "\"Doc::\\\"d\\\"\", \"context\": {\"n\": 5, \"s\": \"a/b.c\", \"net\": \"10.1.2.3\"}}";

static struct dw_decision decide(struct rig *rig, const char *policy)
{
    dw_autodiags struct dw_diags diags = { 0 };
    struct dw_error err;
    struct dw_event request = {
        .entities = dw_entities_parse(&rig->arena, rig_source(rig, entities_json), NULL, &diags),
    };
    json_auto_t *json = json_loads(request_json, 0, NULL);
    assert_non_null(request.entities);
    assert_true(dw_request_from_json(&rig->arena, json, NULL, &request, &err));
    struct dw_decision decision;
    dw_engine_decide(rig_engine(rig, rig_cedar(rig, policy)), &request, &decision);
    return decision;
}

// `wanted` is "true", "false" or part of the error. The `if` hides the expression from the index.
static void expect(const char *expression, const char *wanted)
{
    for (int hidden = 0; hidden < 2; hidden++) {
        RIG(rig);
        struct dw_decision decision =
            decide(&rig, dw_arena_printf(&rig.arena, "permit () when { %s%s%s };",
                                         hidden ? "if true then " : "", expression,
                                         hidden ? " else false" : ""));
        const char *got = decision.error_count ? decision.errors[0].message
                          : decision.allowed   ? "true"
                                               : "false";
        if (!strstr(got, wanted))
            fail_msg("%s: got \"%s\", wanted \"%s\"", expression, got, wanted);
    }
}

#define EXPECT_ALL(...)                                        \
    do {                                                       \
        static const char *const cases[][2] = { __VA_ARGS__ }; \
        for (size_t i = 0; i < DW_COUNT(cases); i++)           \
            expect(cases[i][0], cases[i][1]);                  \
    } while (0)

TEST(logic_short_circuits_and_checks_types)
{
    EXPECT_ALL({ "false && 1", "false" }, { "true || 1", "true" },
               { "true && 1", "expected Bool, got Long" }, { "false || 1", "expected Bool" },
               { "1 && false", "expected Bool" }, { "(false || false || true) == true", "true" },
               { "(true && false && 1) == false", "true" }, { "!1", "expected Bool" },
               { "!(false || context.none)", "does not have" }, { "1", "expected Bool" },
               { "if 1 then true else true", "expected Bool" },
               { "if false then context.none else true", "true" }, { "1 == \"1\"", "false" },
               { "principal != 1", "true" }, { "true == 1", "false" });
}

TEST(arithmetic_overflows_are_errors)
{
    EXPECT_ALL({ "context.n * 2 - 3 + 1 == 8", "true" }, { "-context.n < -4", "true" },
               { "context.n <= 5 && context.n >= 5 && !(context.n > 5)", "true" },
               { "9223372036854775807 + 1 > 0", "overflow" },
               { "-9223372036854775808 - 1 > 0", "overflow" },
               { "4611686018427387904 * 2 > 0", "overflow" },
               { "-(-9223372036854775807 - 1) > 0", "overflow" }, { "\"a\" < \"b\"", "type error" },
               { "1 + true == 2", "expected Long" });
}

TEST(entities_have_attributes_tags_and_ancestors)
{
    EXPECT_ALL(
        { "principal.age == 30 && principal.home.city == \"Oslo\"", "true" },
        { "principal.name == 1", "User::\"ann\" does not have the attribute \"name\"" },
        { "principal.boss.age == 1", "entity User::\"gone\" does not exist" },
        { "principal has home.city", "true" }, { "principal has boss.age", "false" },
        { "resource has owner", "false" }, { "principal has age.x", "type error" },
        { "context.n.x", "expected record or entity" }, { "principal in Org::\"o\"", "true" },
        { "principal in Team::\"o\"", "false" }, { "resource in resource", "true" },
        { "principal in []", "false" }, { "principal in [Doc::\"x\", Team::\"dev\"]", "true" },
        { "principal in [principal, 1]", "expected entity" },
        { "principal in [principal, []]", "expected entity" },
        { "context.n in Team::\"dev\"", "expected entity" }, { "principal in 1", "type error" },
        { "principal is User", "true" }, { "principal is User in Org::\"o\"", "true" },
        { "principal is Team in 1", "false" }, { "context.n is User", "expected entity" },
        { "principal.getTag(\"team\") == \"red\"", "true" },
        { "principal.hasTag(\"age\") || resource.hasTag(\"team\")", "false" },
        { "principal.getTag(\"x\") == 1", "does not have the tag \"x\"" },
        { "resource.getTag(\"x\") == 1", "does not exist" },
        { "principal.hasTag(1)", "expected String" });
}

TEST(sets_records_and_patterns)
{
    EXPECT_ALL({ "[context.n, 1, 5] == [1, 5]", "true" }, { "[1, 5].contains(context.n)", "true" },
               { "[\"5\"].contains(context.n)", "false" }, { "[].contains(context.x)", "not have" },
               { "[1, 2].containsAll([2]) && [1].containsAll([])", "true" },
               { "[1, 2].containsAll([2, 3]) || [1].containsAny([])", "false" },
               { "[1, 2, 3].containsAny([3, 4]) && [3].containsAny([1, 3])", "true" },
               { "[].isEmpty() && ![[]].isEmpty()", "true" },
               { "context.n.contains(1)", "expected Set" },
               { "{b: 1, a: context.n} == {a: 5, b: 1}", "true" }, { "{a: 1}.b", "the record" },
               { "context.s like \"a/*\" && context.s like \"*.c\"", "true" },
               { "context.s like \"a*x*\"", "false" }, { "context.s like \"a/b\"", "false" },
               { "context.n like \"*\"", "expected String" });
}

TEST(extension_types)
{
    EXPECT_ALL(
        { "decimal(\"1.50\") == decimal(\"1.5\")", "true" },
        { "decimal(\"-0.1\").lessThan(decimal(\"0.0\"))", "true" },
        { "decimal(\"1.0\").greaterThanOrEqual(decimal(\"1.0001\"))", "false" },
        { "decimal(\"1.0\") < decimal(\"2.0\")", "type error" },
        { "decimal(context.s) == 1", "\"a/b.c\" is not a valid decimal" },
        { "ip(context.net).isInRange(ip(\"10.0.0.0/14\"))", "true" },
        { "ip(context.net).isInRange(ip(\"10.0.0.0/16\"))", "false" },
        { "ip(\"10.0.0.0/7\").isInRange(ip(\"10.0.0.0/8\"))", "false" },
        { "ip(\"::1\").isInRange(ip(\"0.0.0.0/0\"))", "false" },
        { "ip(\"127.9.9.9\").isLoopback() && ip(\"::1\").isLoopback()", "true" },
        { "ip(\"127.0.0.1/4\").isLoopback() || ip(\"::1/127\").isLoopback()", "false" },
        { "ip(\"239.1.1.1\").isMulticast() && ip(\"ff02::1\").isMulticast()", "true" },
        { "ip(\"::\").isIpv6() && !ip(\"::\").isIpv4()", "true" },
        { "ip(\"1.1.1.1\", 1).isIpv4()", "wrong number of arguments for `ip`" },
        { "datetime(\"2024-01-01\").offset(duration(\"1d\")) > datetime(\"2024-01-01\")", "true" },
        { "datetime(\"1969-12-31T23:00:00Z\").toDate() == datetime(\"1969-12-31\")", "true" },
        { "datetime(\"1969-12-31T23:00:00Z\").toTime() == duration(\"23h\")", "true" },
        { "datetime(\"1970-01-01\").durationSince(datetime(\"1970-01-03\")).toDays() == -2",
          "true" },
        { "duration(\"-1h59m\").toHours() == -1", "true" },
        { "duration(\"1m\").toSeconds() * 1000 == duration(\"1m\").toMilliseconds()", "true" },
        { "duration(\"1h\") < datetime(\"2024-01-01\")", "expected duration" },
        { "datetime(\"2024-01-01\").offset(duration(\"9223372036854775807ms\")) == 1",
          "overflow in `offset`" });
}

TEST(a_decision_lists_its_rules_in_order_and_skips_those_that_err)
{
    RIG(rig);
    struct dw_decision decision =
        decide(&rig, "permit (principal in Org::\"o\", action in Action::\"any\", resource is Doc);"
                     "forbid (principal, action, resource) when { context.none == 1 };"
                     "forbid (principal == User::\"bob\", action, resource) when { 1 };"
                     "forbid (principal == ?principal, action, resource);"
                     "permit (principal, action, resource) unless { context.n != 5 };");
    assert_true(decision.allowed);
    assert_int_equal(decision.permit_count, 2);
    assert_int_equal(decision.permits[0], 0);
    assert_int_equal(decision.permits[1], 4);
    assert_int_equal(decision.error_count, 1);
    assert_int_equal(decision.errors[0].rule, 1);

    assert_false(decide(&rig, "permit (); forbid ();").allowed);
    assert_false(decide(&rig, "").allowed);
}

TEST(action_groups_come_from_the_schema)
{
    RIG(rig);
    dw_autodiags struct dw_diags diags = { 0 };
    rig.schema = dw_schema_parse(
        &rig.arena,
        rig_source(&rig, "action all; action few in all; action A in few; action B, x, y, z in all;"
                         "action C;"),
        &diags);
    struct dw_engine *engine = rig_engine(
        &rig, rig_policy(&rig, "permit (action in Action::\"few\"); permit (action in "
                               "Action::\"all\"); permit () when { action in Action::\"all\" };"));
    const size_t satisfied[] = { 3, 2, 0 };
    for (size_t i = 0; i < DW_COUNT(satisfied); i++) {
        const struct dw_event *event = rig_event(
            &rig, 0, "ABC" [i], (struct rig_input) { 0 });
        assert_int_equal(rig_submit(engine, event).permit_count, satisfied[i]);
    }
}

TEST(a_chain_of_five_thousand_terms_works)
{
    for (int indexed = 0; indexed < 2; indexed++) {
        dw_autobuf struct dw_buf chain = { 0 };
        for (int i = 0; i < 5000; i++)
            dw_buf_printf(&chain, "context.n %s %d || ", indexed ? "==" : ">", i + 6);
        dw_buf_add_text(&chain, "context.n == 5");
        expect(dw_buf_text(&chain), "true");
        dw_buf_add_char(&chain, '1');
        dw_buf_add_text(&chain, "000000");
        expect(dw_buf_text(&chain), "false");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(logic_short_circuits_and_checks_types),
        cmocka_unit_test(arithmetic_overflows_are_errors),
        cmocka_unit_test(entities_have_attributes_tags_and_ancestors),
        cmocka_unit_test(sets_records_and_patterns),
        cmocka_unit_test(extension_types),
        cmocka_unit_test(a_decision_lists_its_rules_in_order_and_skips_those_that_err),
        cmocka_unit_test(action_groups_come_from_the_schema),
        cmocka_unit_test(a_chain_of_five_thousand_terms_works),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
