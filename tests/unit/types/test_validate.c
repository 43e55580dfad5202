#include "lang/policy.h"
#include "lang/types/providers.h"
#include "tests/unit/types/fixture.h"

static const char schema_text[] =
    "namespace Ops {"
    "  entity Team; entity Level enum [\"low\", \"high\"];"
    "  entity Agent in Team { name: String, boss?: Agent, home: { city?: String } } tags Long;"
    "  entity Bot; entity Repo;"
    "  action Write;"
    "  action Test, Push in Write appliesTo { principal: Agent, resource: Repo, context: {"
    "    input: { branch: String, size?: Long, level: Level, labels: Set<String>, cost: decimal },"
    "    output?: { ok: Bool }, at: datetime } };"
    "  action Ping appliesTo { principal: [Agent, Bot], resource: Repo };"
    "}";

static const char providers_text[] =
    "{ \"entityTypes\": { \"Scan::Risk\": { \"enum\": [\"ok\", \"bad\"] } },"
    "  \"availableProviders\": { \"Scan::Text\": {"
    "    \"argumentTypes\": [{ \"paramType\": \"string\" }],"
    "    \"outputType\": { \"paramType\": \"record\", \"required\": [\"hits\"],"
    "                      \"fields\": { \"hits\": { \"paramType\": \"long\" } } },"
    "    \"availableMethods\": { \"risk\": {"
    "      \"argumentTypes\": [{ \"paramType\": \"set\", \"items\": { \"paramType\": \"long\" } }],"
    "      \"outputType\": { \"paramType\": \"entity\", \"entityType\": \"Scan::Risk\" } } } } } }";

struct row {
    const char *text, *error;
};

static void validate(struct types_fixture *fixture, const char *text, const char *events_text)
{
    struct dw_arena *arena = &fixture->arena;
    struct dw_diags *diags = &fixture->diags;
    const struct dw_schema *schema = types_schema(fixture, schema_text);
    const struct dw_event_schema *events =
        events_text ? dw_event_schema_parse(arena, types_source(fixture, events_text), diags)
                    : NULL;
    const struct dw_providers *providers =
        dw_providers_parse(arena, types_source(fixture, providers_text), diags);
    const struct dw_source *source = types_source(fixture, text);
    dw_autopolicy struct dw_policy *policy = dw_policy_parse(&source, 1, NULL, diags);
    types_expect(fixture, text, NULL);
    bool valid = dw_policy_lower(policy, schema, events, providers, diags) &&
                 dw_policy_validate(policy, diags);
    assert_int_equal(valid, diags->errors == 0);
}

static void run(const char *before, const char *after, const char *events, const struct row *rows,
                size_t count)
{
    for (size_t i = 0; i < count; i++) {
        FIXTURE(fixture);
        const char *text = dw_arena_printf(&fixture.arena, "%s%s%s", before, rows[i].text, after);
        validate(&fixture, text, events);
        types_expect(&fixture, text, rows[i].error);
    }
}

#define ON_PUSH "permit (principal, action == Ops::Action::\"Push\", resource) "
#define PUSH "Ops::Action::\"Push\"::request"
#define ONCE "formerly within 1h "

TEST(scopes)
{
    static const struct row rows[] = {
        { "(principal in Ops::Team::\"t\", action in Ops::Action::\"Write\", resource)"
          " when { context.input.branch == principal.name }",
          NULL },
        { "(principal is Ops::Agent, action, resource) when { principal.name == \"\" }", NULL },
        { "(principal == ?principal, action, resource in ?resource)", NULL },
        { "(principal, action, resource) when { principal.name == \"\" }",
          "`principal` of type Ops::Bot has no attribute `name`" },
        { "(principal, action, resource) when { context.at == context.at }",
          "`context` of \"Ping\" has no attribute `at`" },
        { "(principal, action, resource) when { action != Ops::Action::\"Ping\" && "
          "context.at == context.at }",
          NULL },
        { "(principal is Agent, action, resource)", "did you mean `Ops::Agent`?" },
        { "(principal, action == Ops::Action::\"Psuh\", resource)", "did you mean `\"Push\"`?" },
        { "(principal, action in [Ops::Action::\"a\", Ops::Action::\"b\"], resource)",
          "unknown action `Ops::Action::\"b\"`" },
        { "(principal == Ops::Team::\"t\", action, resource)", "can never match" },
        { "(principal, action == Ops::Action::\"Write\", resource)", "can never match" },
    };
    run("permit ", ";", NULL, rows, DW_COUNT(rows));
}

TEST(expressions)
{
    static const struct row rows[] = {
        { "context.input has size && context.input.size > 1", NULL },
        { "context.input.size > 1", "test for it first: `context.input has size && …`" },
        { "context.input has size || context.input.size > 1", "is optional" },
        { "!(context.input has size) && context.input.size > 1", "is optional" },
        { "(context.input has size || context.input has size) && context.input.size > 1", NULL },
        { "(context.input has size || context has output) && context.input.size > 1", "optional" },
        { "if principal has boss.home.city then principal.boss.home.city == \"\" else true", NULL },
        { "if principal has boss then true else principal.boss == principal", "is optional" },
        { "context.input has size } when { context.input.size > 1", NULL },
        { "true } unless { context.input has size } when { context.input.size > 1", "optional" },
        { "principal.hasTag(\"a\") && principal.getTag(\"a\") > 1", NULL },
        { "principal.hasTag(\"a\") && principal.getTag(\"b\") > 1", "this tag may be absent" },
        { "resource.getTag(\"a\")", "`Ops::Repo` has no tags" },
        { "true || 1 + \"a\"", NULL },
        { "true || Ops::Level::\"hihg\"", "did you mean `\"high\"`?" },
        { "context.branch == \"\"", "did you mean `context.input.branch`?" },
        { "context.input.level == \"low\"", "an entity is written `Ops::Level::\"…\"`" },
        { "context.input.branch.contains(\"a\")", "use `like`" },
        { "context.input.branch in [\"a\"]", "set.contains(value)" },
        { "context.input.labels.containsAny([1])", "but are Set<String> and Set<Long>" },
        { "context.input.labels == []", "an empty set has no type" },
        { "[{a: true}, {a: false}].contains({a: context has output})", NULL },
        { "[principal, resource].isEmpty()", "a set's members must have the same type" },
        { "context.at.offset(duration(\"1h\")) > datetime(\"2025-01-01\")", NULL },
        { "context.at > 1", "but are datetime and Long" },
        { "context.input.cost < decimal(\"1.0\")", "`.lessThan(…)`" },
        { "ip(context.input.branch).isIpv4()", "only a string that is written out" },
        { "ip(\"1.2.3\").isIpv4()", "\"1.2.3\" is not a valid ipaddr" },
        { "context.at.toDate(1) == context.at", "`toDate` takes 0 arguments, but is given 1" },
        { "1", "`when` needs a Bool, but this is of type Long" },
        { "principal == resource", "this condition is always false" },
        { "resource in Ops::Team::\"t\"", "can never match" },
        { "principal is Ops::Agent in Ops::Team::\"t\"", NULL },
        { "context has providers", "is reserved" },
        { "context == context", NULL },
        { "context == context && temporal { " ONCE PUSH "{} }", "cannot be used whole" },
    };
    run(ON_PUSH "when { ", " };", NULL, rows, DW_COUNT(rows));
}

TEST(temporal_conditions)
{
    static const struct row rows[] = {
        { ONCE PUSH "{ input.branch: context.input.branch, input.size: * }", NULL },
        { "ever " PUSH "{ input.branch like [\"a*\"] except \"ab\" }", NULL },
        { "ever " PUSH "{ input.size like \"1*\" }", "`like` needs a String" },
        { ONCE PUSH "{ input.labels: [\"a\", principal.name] }", NULL },
        { ONCE PUSH "{ input.labels: [] }", NULL },
        { ONCE PUSH "{ input.labels: [1] }", "but this value is of type Set<Long>" },
        { ONCE PUSH "{ input: * }", "`input` is a group" },
        { ONCE PUSH "{ output.ok: true }", "`::response` has that field" },
        { ONCE PUSH "{ branch: \"a\" }", "did you mean `input.branch`?" },
        { ONCE PUSH "{ input.size: \"3\" }", "field `input.size` is of type Long" },
        { ONCE PUSH "{ input.level: Ops::Level::\"none\" }", "has the ids [\"high\", \"low\"]" },
        { ONCE "Ops::Action::\"Push\"::respones{}", "did you mean `response`?" },
        { ONCE PUSH "{ input.size: context.input.size }", "`context.input.size` is optional" },
        { ONCE PUSH "{} } when { context.input has size } when temporal { " ONCE PUSH
                    "{ input.size: context.input.size }",
          NULL },
        { "exists (r: Ops::Repo). " ONCE PUSH "{ callerResource: r }", NULL },
        { "exists (r: Repo). " ONCE PUSH "{ callerResource: r }", "did you mean `Ops::Repo`?" },
        { "exists (a: Ops::Agent). " ONCE "Ops::Action::\"Ping\"::request{ callerPrincipal: a }",
          "is of type Ops::Agent or Ops::Bot" },
        { "exists (r: Ops::Repo). " ONCE PUSH "{ callerResource: r } && r == principal",
          "must have the same type" },
        { ONCE "(" PUSH "{} && principal != resource)", NULL },
        { ONCE "(" PUSH "{} && context.at == context.at)", "cannot use a value of type datetime" },
        { "exists (d: decimal). " ONCE PUSH "{ input.cost: d } && d < decimal(\"1.5\")",
          "needs a Long" },
        { "exists (n: Long). " ONCE "(" PUSH "{} && tp(n))", "`tp` needs a Timepoint" },
        { "exists (t: Timepoint). " ONCE "(" PUSH "{} && tp(t)) && t == 0", "Timepoint and Long" },
        { "sum_within(n, 1h, " PUSH "{ input.size: n }) * 2 + 1 > 9", NULL },
        { "0 < sum b for (b: String). where " ONCE PUSH "{ input.branch: b }",
          "`sum` needs a Long" },
        { "formerly within 25h " PUSH "{}", "longer than the `max_window` of 24h" },
        { "formerly within 0s " PUSH "{}", "longer than zero" },
        { ONCE PUSH "{} && context.input.branch == \"a\"", "does not depend on any event" },
        { ONCE "(context.input.branch == \"a\")", "does not depend on any event" },
    };
    run(ON_PUSH "when temporal { ", " };", NULL, rows, DW_COUNT(rows));
}

TEST(horizons_and_pins)
{
    static const struct row rows[] = {
        { ONCE "(" ONCE PUSH "{})", NULL },
        { ONCE "(" ONCE "(" ONCE PUSH "{}))", "past the `max_horizon` of 2h" },
        { "ever " PUSH "{}", "past the `max_horizon`" },
        { ONCE PUSH "{ odd: * }", NULL },
        { ONCE PUSH "{ odd: 1 }", "only `*` can match it" },
        { ONCE "Ops::Action::\"Push\"::sized{}", "a pin of the event schema reads it" },
        { ONCE "Ops::Action::\"Push\"::misfit{}", "its pin is of type String" },
    };
    run(ON_PUSH "when { context.input has size } when temporal { ", " };",
        "max_horizon = 2h\n"
        "decision event <A>::request { pin b: String = context.input.branch, odd: Odd }\n"
        "event <A>::sized { pin n: Long = context.input.size }\n"
        "event <A>::misfit { pin n: Long = principal.name }",
        rows, DW_COUNT(rows));
}

TEST(provider_calls)
{
    static const struct row rows[] = {
        { "Scan::Text(context.input.branch).hits < 1", NULL },
        { "Scan::Text(\"a\").risk([1, context.input.size]) == Scan::Risk::\"ok\"", NULL },
        { "Scan::Text(\"a\").risk([\"1\"]) == Scan::Risk::\"ok\"", "`risk` needs a Long here" },
        { "Scan::Text(\"a\").risk([]) == Scan::Risk::\"fine\"", "unknown entity" },
        { "Scan::Text(\"a\").rsik([]) == 1", "did you mean `risk`?" },
        { "Scan::Txet(\"a\").hits < 1", "did you mean `Scan::Text`?" },
        { "Scan::Text().hits < 1", "takes 1 argument, but is given 0" },
        { "Scan::Text(context.input.brnach).hits < 1", "did you mean `branch`?" },
        { "Scan::Text(if true then \"a\" else \"b\").hits < 1", "cannot take this argument" },
    };
    run(ON_PUSH "when { ", " };", NULL, rows, DW_COUNT(rows));
}

TEST(long_chains_are_typed_or_refused)
{
    static const struct {
        const char *joint, *test, *error;
        int count;
    } cases[] = {
        { "||", "principal.name == ", NULL, 5000 },
        { "&&", "Ops::Agent::\"a\" has boss && principal.name != ", NULL, 5000 },
        { "&&", "principal.hasTag", "more than 10000 `has` or `hasTag` tests", 12000 },
    };
    for (size_t i = 0; i < DW_COUNT(cases); i++) {
        FIXTURE(fixture);
        dw_autobuf struct dw_buf text = { 0 };
        dw_buf_add_text(&text, ON_PUSH "when { ");
        for (int n = 0; n < cases[i].count; n++)
            dw_buf_printf(&text, "%s %s(\"%d\") ", n ? cases[i].joint : "", cases[i].test, n);
        dw_buf_add_text(&text, "};");
        validate(&fixture, text.data, NULL);
        types_expect(&fixture, text.data, cases[i].error);
    }
}

TEST(lowering_refuses_names_that_it_needs)
{
    static const struct row rows[] = {
        { "entity Scan_Risks;", NULL },
        { "namespace Scan { entity Risk; }", "clashes with the entity type `Scan::Risk`" },
        { "namespace App { entity Scan_Risk; }", "clashes with the entity type `App::Scan_Risk`" },
        { "entity E; action a appliesTo { principal: E, resource: E, context: { providers: {} } };",
          "declares `providers`, which is a reserved name" },
    };
    for (size_t i = 0; i < DW_COUNT(rows); i++) {
        FIXTURE(fixture);
        const struct dw_source *source =
            types_source(&fixture, "permit () when { Scan::Text(\"a\").risk([]) };");
        dw_autopolicy struct dw_policy *policy = dw_policy_parse(&source, 1, NULL, &fixture.diags);
        const struct dw_providers *providers = dw_providers_parse(
            &fixture.arena, types_source(&fixture, providers_text), &fixture.diags);
        bool lowered = dw_policy_lower(policy, types_schema(&fixture, rows[i].text), NULL,
                                       providers, &fixture.diags);
        types_expect(&fixture, rows[i].text, rows[i].error);
        assert_int_equal(lowered, rows[i].error == NULL);
    }
}

TEST(each_mistake_is_reported_once_with_its_place)
{
    FIXTURE(fixture);
    validate(&fixture,
             "permit (principal, action in Ops::Action::\"Write\", resource)\n"
             "when { context.input.brnach == \"a\" && 1 };\n",
             NULL);
    dw_autobuf struct dw_buf printed = { 0 };
    dw_diags_print(&printed, &fixture.diags);
    assert_int_equal(fixture.diags.errors, 2);
    types_expect_message("two mistakes", dw_buf_text(&printed),
                         "in:2:22: error: `context.input` of \"Push\" has no attribute `brnach`\n"
                         "  2 | when { context.input.brnach == \"a\" && 1 };\n"
                         "    |                      ^^^^^^\n"
                         "help: did you mean `branch`?\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(scopes),
        cmocka_unit_test(expressions),
        cmocka_unit_test(temporal_conditions),
        cmocka_unit_test(horizons_and_pins),
        cmocka_unit_test(provider_calls),
        cmocka_unit_test(long_chains_are_typed_or_refused),
        cmocka_unit_test(lowering_refuses_names_that_it_needs),
        cmocka_unit_test(each_mistake_is_reported_once_with_its_place),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
