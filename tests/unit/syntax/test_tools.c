// Rules on MCP tools, before and after their types are known.
#include "lang/box/tools.h"
#include "tests/unit/unit.h"

#define SEND "mail::Action::\"send\""

static const char *servers[] = { "mail", "wiki" };
static const struct dw_tools unlisted = { .namespaces = { servers, DW_COUNT(servers) } };

static const struct dw_source mail = {
    .name = "mail",
    .text = DW_STR_INIT("namespace mail { action send appliesTo { principal: Box::Agent, "
                        "resource: Box::Resource, context: { input: { to: String } } }; }"),
};
static const struct dw_source *const schemas[] = { &mail };
static const struct dw_tools listed = { { servers, DW_COUNT(servers) }, schemas, 1 };

static struct dw_policy *load(const char *text, const struct dw_tools *tools,
                              struct dw_diags *diags)
{
    const struct dw_source *source = &(struct dw_source){ .name = "p", .text = dw_str_of(text) };
    return dw_policy_load_tools(&source, 1, tools, diags);
}

TEST(rules_are_checked_once_their_tools_are_listed)
{
    static const char text[] =
        "forbid (action == " SEND ") when { context.input.to == \"x\" };"
        "permit (action == Box::Action::\"mcp:call\");"
        "forbid (action == " SEND ") when { context.input.too == \"x\" };"
        "forbid (action == mail::Action::\"gone\");"
        "forbid (action == " SEND ") when temporal { ever wiki::Action::\"a b\"::response{x: 1} };";
    dw_autodiags struct dw_diags diags = { 0 };
    dw_autopolicy struct dw_policy *policy = load(text, &unlisted, &diags);
    assert_non_null(policy);
    assert_int_equal(policy->tool_use_count, 5);
    assert_true(policy->tool_uses[3].in_scope && !policy->tool_uses[4].in_scope);

    bool unsound[5];
    assert_true(dw_policy_check_tools(policy, &listed, unsound, &diags));
    assert_memory_equal(unsound, ((bool[]){ false, false, true, true, false }), sizeof unsound);
    assert_null(load(text, &listed, &diags));
}

TEST(deferring_hides_no_other_error)
{
    static const struct {
        const char *text, *message;
    } cases[] = {
        { "forbid (action == chat::Action::\"a\");", "no actions in the namespace `chat`" },
        { "forbid (action == " SEND "); permit (action == Box::Action::\"x\");", "\"x\"" },
        { "permit (action == Box::Action::\"x\"); forbid (action == " SEND ");", "\"x\"" },
        { "forbid () when temporal { formerly within 9d " SEND "::request{} };", "window" },
        { "forbid (action == " SEND ") when { A::f() };", "A::f" },
    };
    for (size_t i = 0; i < DW_COUNT(cases); i++) {
        dw_autodiags struct dw_diags diags = { 0 };
        dw_autopolicy struct dw_policy *policy = load(cases[i].text, &unlisted, &diags);
        if (policy || diags.count != 1 || !strstr(diags.items[0].message, cases[i].message))
            fail_msg("%s: %s", cases[i].text, diags.count ? diags.items[0].message : "loaded");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rules_are_checked_once_their_tools_are_listed),
        cmocka_unit_test(deferring_hides_no_other_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
