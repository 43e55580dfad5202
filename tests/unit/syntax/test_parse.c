// What text means, shown by printing its tree back with explicit grouping.
#include "tests/unit/syntax/syntax_support.h"
#include "tests/unit/unit.h"

struct reading {
    const char *written, *printed; // NULL if they are the same.
};

struct frame {
    const char *macros, *before, *after;
};

static void assert_readings(struct frame frame, const struct reading *cases, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        dw_autobuf struct dw_buf text = { 0 }, expected = { 0 }, printed = { 0 };
        dw_buf_printf(&text, "%s%s%s%s", frame.before, cases[i].written, frame.after, frame.macros);
        dw_buf_printf(&expected, "%s%s%s\n", frame.before,
                      cases[i].printed ? cases[i].printed : cases[i].written, frame.after);
        syntax_reprint(dw_buf_text(&text), &printed);
        if (!dw_str_equal(dw_buf_str(&printed), dw_buf_str(&expected)))
            fail_msg("%s\nwas read as\n%s", cases[i].written, dw_buf_text(&printed));
    }
}

#define RULE "permit(principal, action, resource) when { "
#define IN_CEDAR(macros) ((struct frame){ macros, RULE, " };" })
#define IN_TEMPORAL(macros) ((struct frame){ macros, RULE "temporal { ", " } };" })

TEST(cedar_expressions)
{
    static const struct reading cases[] = {
        { "(1 + (2 * 3)) - (4 - 5) < 6", "1 + 2 * 3 - (4 - 5) < 6" },
        { "(true || (false && true)) || (true || false)",
          "true || false && true || (true || false)" },
        { "if true then 1 else if false then 2 else 3 + 4", NULL },
        { "-9223372036854775808", NULL },
        { "--1 - -1 - -(1)", "-(-1) - -1 - -(1)" },
        { "-1.a", "-(1.a)" },
        { "!!context.a", "!(!context.a)" },
        { "007", "7" },
        { "context[\"a\"][\"b c\"].if", "context.a[\"b c\"][\"if\"]" },
        { "context has a.b.c && context has \"x y\"", NULL },
        { "context has if.x", "context has \"if\" && context[\"if\"] has x" },
        { "context has when && context.permit.count.temporal", NULL },
        { "principal is A :: // c\n B in [A::B :: \"x\",]", "principal is A::B in [A::B::\"x\"]" },
        { "temporal::\"a\" == principal::when::\"b\"", NULL },
        { "{principal: 1, \"a b\": {}, forbid: [],}", "{principal: 1, \"a b\": {}, forbid: []}" },
        { "context.s like \"a*\\*\\u{e9}\"", "context.s like \"a*\\*é\"" },
        { "ip(\"::1\",).isInRange(ip(), 2)", "ip(\"::1\").isInRange(ip(), 2)" },
        { "N::F(context.a, [1]).m(2).n().x.contains(3)", NULL },
    };
    assert_readings(IN_CEDAR(""), cases, DW_COUNT(cases));
}

TEST(scopes_and_clauses)
{
    static const struct reading cases[] = {
        { "permit()", "permit(principal, action, resource)" },
        { "forbid(resource is R, principal == (U::\"u\"),)",
          "forbid(principal == U::\"u\", action, resource is R)" },
        { "permit(principal is U in ?principal, action in [], resource == ?resource)", NULL },
        { "@if @id(\"x\") permit(action in [Action::\"a\", N::Action::\"b\"])",
          "@if(\"\")\n@id(\"x\")\npermit(principal, action in [Action::\"a\", N::Action::\"b\"], "
          "resource)" },
        { "permit() unless guardrails { true } when temporal { " P "{} }",
          "permit(principal, action, resource) unless { true } when { temporal { " P "{} } }" },
    };
    assert_readings((struct frame){ "", "", ";" }, cases, DW_COUNT(cases));
}

TEST(temporal_conditions)
{
    static const struct reading cases[] = {
        { "!" P "{} since within 1 h " Q "{} && " P "{}",
          "((!" P "{}) since within 3600s " Q "{}) && " P "{}" },
        { "(" P "{} && " Q "{}) && (" P "{} && " Q "{})", P "{} && " Q "{} && " P "{} && " Q "{}" },
        { "previous within 2d context.a == -1", "previous within 172800s (context.a == -1)" },
        { "formerly within 9223372036854775807s " P "{}",
          "formerly within 9223372036854775806s " P "{}" },
        { "ever " P "{a like \"x*\" except [\"y\", [\"z\"]]}",
          "ever " P "{a like [\"x*\"] except [\"y\", \"z\"]}" },
        { P "{a.b: _}{c: principal.d, e: [1, decimal(\"1.5\")]}",
          P "{a.b: *, c: principal.d, e: [1, decimal(\"1.5\")]}" },
        { "1 + 2 * 3 -4 < (5 + 6) * 7", "((1 + (2 * 3)) - 4) < ((5 + 6) * 7)" },
        { "exists (x: Long). " P "{a: x} && exists (x: A::B). " Q "{a: x}",
          "exists (x_0: Long). (" P "{a: x_0} && (exists (x_1: A::B). " Q "{a: x_1}))" },
        { "count for (t: Timepoint). where ever (" P "{} && tp(t)) > 3 && " Q "{}",
          "((count for (t_0: Timepoint). where ever (" P "{} && tp(t_0))) > 3) && " Q "{}" },
        { "3 < sum n for (n: Long). where " P "{a: n} && n > 1",
          "3 < (sum n_0 for (n_0: Long). where " P "{a: n_0} && (n_0 > 1))" },
        { "exists (count: Long). " P "{sum.like: count, since: count} && count > 1",
          "exists (count_0: Long). (" P "{sum.like: count_0, since: count_0} && (count_0 > 1))" },
    };
    assert_readings(IN_TEMPORAL(""), cases, DW_COUNT(cases));
}

TEST(standard_macros)
{
    static const struct reading cases[] = {
        { "count_within(1m, " P "{}) > 3",
          "(count for (t_0: Timepoint). where formerly within 60s (" P "{} && tp(t_0))) > 3" },
        { "sum_within(n, 1s, " P "{a: n}) > 3",
          "(sum n_0 for (n_0: Long), (t_1: Timepoint). where formerly within 1s (" P
          "{a: n_0} && tp(t_1))) > 3" },
        { "bind(n, count_distinct_within(k, 1s, " P "{a: k}), n > 1)",
          "exists (n_0: Long). (((count for (k_1: String). where formerly within 1s " P
          "{a: k_1}) == n_0) && (n_0 > 1))" },
    };
    assert_readings(IN_TEMPORAL(""), cases, DW_COUNT(cases));
}

TEST(macros_substitute_trees)
{
    static const struct reading cases[] = {
        { "double(1 + 2) * 3", "(1 + 2 + (1 + 2)) * 3" },
        { "double(double(1))", "1 + 1 + (1 + 1)" },
    };
    assert_readings(IN_CEDAR("def cedar double(?x) { ?x + ?x };"), cases, DW_COUNT(cases));
}

TEST(macros_are_hygienic)
{
    static const struct reading cases[] = {
        { "exists (x: Long). some(" Q "{b: x})",
          "exists (x_0: Long). (exists (x_1: Long). (" P "{a: x_1} && " Q "{b: x_0}))" },
        { "some(some(" Q "{}))", "exists (x_0: Long). (" P "{a: x_0} && (exists (x_1: Long). (" P
                                 "{a: x_1} && " Q "{})))" },
        { "ok(" Q "{b: 1})", Q "{b: 1, ok: true}" },
        { "read([secrets(), \"c\"])", P "{path like [\"a*\", \"b\", \"c\"]}" },
        { "count_within(1) == 1", "1 == 1" },
        { "ever(1s, " P "{})", "previous within 1s " P "{}" },
    };
    assert_readings(IN_TEMPORAL("def temporal some(?c) { exists ($x: Long). " P "{a: $x} && ?c };"
                                "def temporal ok(?p) { ?p{ok: true} };"
                                "def temporal secrets() { [\"a*\", \"b\"] };"
                                "def temporal read(?p) { " P "{path like ?p} };"
                                "def temporal count_within(?x) { ?x };"
                                "def temporal ever(?w, ?c) { previous within ?w ?c };"),
                    cases, DW_COUNT(cases));
}

TEST(safe_range)
{
#define F "formerly within 1h "
#define S " since within 1h "
#define COUNT_P "1 < (count for (t: Timepoint). where " F "(" P "{a: b} && tp(t)))"
    static const struct {
        const char *condition;
        bool safe;
    } cases[] = {
        { "exists (b: String). " F P "{a: b}", true },
        { "exists (b: String). !" F P "{a: b}", false },
        { "exists (b: String). !!" P "{a: b}", false },
        { "exists (b: String). " P "{}", false },
        { "exists (n: Long). " F P "{a: n} && n > 9", true },
        { "exists (n: Long). n > 9 && " F P "{a: n}", false },
        { "exists (n: Long). " P "{a: n} && " F "(n > 9 && " Q "{})", true },
        { "exists (n: Long). n == 1 + 1", true },
        { "exists (n: Long). n == n + 1", false },
        { "exists (n: Long). n == *", false },
        { "exists (n: Long). " P "{a: n} && exists (m: Long). m == n", false },
        { "exists (n: Long). " P "{a: [n]}", false },
        { "exists (n: Long). " P "{a: n} && exists (n: Long). n > 1", false },
        { "exists (b: String). !" P "{a: b}" S Q "{a: b}", true },
        { "exists (b: String). " P "{a: b}" S Q "{}", false },
        { "exists (b: String). " Q "{a: b} && " COUNT_P, true },
        { "exists (b: String). " COUNT_P " && " Q "{a: b}", false },
        { "0 < count for (t: Timepoint). where " F P "{}", false },
        { "!(exists (n: Long). " P "{a: n})", true },
    };
    for (size_t i = 0; i < DW_COUNT(cases); i++) {
        dw_autobuf struct dw_buf text = { 0 }, printed = { 0 };
        dw_buf_printf(&text, "permit() when temporal { %s };", cases[i].condition);
        bool parsed = syntax_reprint(dw_buf_text(&text), &printed);
        if (parsed != cases[i].safe || (!parsed && !strstr(printed.data, "give")))
            fail_msg("%s\ngave %s", cases[i].condition, dw_buf_text(&printed));
    }
}

TEST(files_keep_their_own_macros)
{
    dw_autoarena struct dw_arena arena = { 0 };
    dw_autodiags struct dw_diags diags = { 0 };
    const struct dw_source *sources[] = {
        dw_source_from_text(&arena, "baseline.dw",
                            DW_STR("forbid() when temporal { count_within(1s, " P "{}) > 1 };"),
                            &diags),
        dw_source_from_text(&arena, "policy.dw",
                            DW_STR("def temporal count_within(?a, ?b) { 0 };\n"
                                   "@ask @id(\"x\") forbid() when temporal { " P "{} };"),
                            &diags),
    };
    dw_autopolicy struct dw_policy *policy = dw_policy_parse(sources, 2, NULL, &diags);
    assert_non_null(policy);
    assert_int_equal(policy->leaves[0]->cond->left->kind, DW_TERM_COUNT);
    assert_true(
        dw_str_is(dw_span_text(policy->leaves[0]->cond->left->span), "count_within(1s, " P "{})"));
    assert_int_equal(policy->leaves[0]->slot_count, 1);
    assert_int_equal(policy->leaves[1]->rule, 1);
    assert_true(policy->rules[1].ask && dw_str_is(policy->rules[1].id, "x"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cedar_expressions),
        cmocka_unit_test(scopes_and_clauses),
        cmocka_unit_test(temporal_conditions),
        cmocka_unit_test(standard_macros),
        cmocka_unit_test(macros_substitute_trees),
        cmocka_unit_test(macros_are_hygienic),
        cmocka_unit_test(safe_range),
        cmocka_unit_test(files_keep_their_own_macros),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
