// The actions of MCP tools, whose inputs and outputs are whatever the box and the server send.
#include "engine/store/codec.h"
#include "lang/box/tools.h"
#include "tests/unit/store/box.h"

static const struct dw_uid fetch = { DW_STR_INIT("mail::Action"), DW_STR_INIT("fe\"tch\x1b") };
static const struct dw_uid other = { DW_STR_INIT("mail::Action"), DW_STR_INIT("other") };

#define AFTER_FETCH                  \
    PERMIT("net:connect")            \
    FORBID("fetched", "net:connect") \
    "when temporal { ever mail::Action::\"fe\\\"tch\\u{1b}\"::response{ input.actor: \"x\" } };"

static void start(struct box *box, const char *text)
{
    box_stop(box);
    dw_autodiags struct dw_diags diags = { 0 };
    const char *namespace = "mail";
    struct dw_tools tools = { .namespaces = { &namespace, 1 } };
    const struct dw_source *source =
        dw_source_from_text(&box->arena, "policy.dw", dw_str_of(text), &diags);
    struct dw_policy *policy = dw_policy_load_tools(&source, 1, &tools, &diags);
    assert_non_null(policy);
    box->judge = dw_judge_open(policy, &box->options, &box->err);
    assert_non_null(box->judge);
}

static struct dw_value nested(struct box *box, int depth)
{
    struct dw_value value = dw_long(1);
    for (int i = 0; i < depth; i++) {
        struct dw_field *field = DW_NEW(&box->arena, struct dw_field);
        *field = (struct dw_field){ DW_STR("a"), value };
        value = dw_record(field, 1);
    }
    return value;
}

static bool call(struct box *box, const struct dw_uid *tool, int input_depth, int output_depth)
{
    struct dw_field arguments[] = {
        { DW_STR("actor"), dw_string(DW_STR("x")) },
        { DW_STR("more"), nested(box, input_depth - 1) },
    };
    struct dw_request request = {
        .action = DW_ACTION_MCP_CALL,
        .input = dw_record(arguments, DW_COUNT(arguments)),
        .target = DW_STR("mail/fetch"),
        .granted = true,
        .tool = tool,
    };
    dw_judge_decide(box->judge, &request, &box->verdict);
    return box->verdict.allowed &&
           dw_judge_respond(box->judge, &request, box->verdict.ticket, nested(box, output_depth));
}

BOX_TEST(a_tools_event_is_stored_and_seen_again_and_cannot_forge_its_actor)
{
    start(box, AFTER_FETCH);
    assert_true(call(box, &other, 1, 1));
    assert_true(box_connect(box, "a.test"));
    assert_true(call(box, &fetch, DW_CODEC_DEPTH_MAX, DW_CODEC_DEPTH_MAX));
    const char *policies[] = { AFTER_FETCH, AFTER_FETCH BUDGET_RULE(9), AFTER_FETCH };
    for (size_t i = 0; i < DW_COUNT(policies); i++) {
        assert_false(box_connect(box, "a.test"));
        assert_contains(box->verdict.denial,
                        "Earlier: mail::Action::\"fe\"tch\\x1b\" on 'mail/fetch' at ");
        start(box, policies[i]);
    }
}

BOX_TEST(too_deep_a_value_costs_only_its_own_call)
{
    start(box, AFTER_FETCH);
    assert_false(call(box, &fetch, DW_CODEC_DEPTH_MAX + 1, 1));
    assert_contains(box->verdict.denial, "nest too deeply");
    assert_null(strchr(box->explanation, '\x1b'));
    assert_true(box_connect(box, "a.test"));

    assert_false(call(box, &fetch, 1, DW_CODEC_DEPTH_MAX + 1));
    assert_true(box_write(box, "/p/out"));
    assert_false(box_connect(box, "a.test"));
    assert_contains(box->verdict.denial, "[policy: fetched]");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        BOX_CASE(a_tools_event_is_stored_and_seen_again_and_cannot_forge_its_actor),
        BOX_CASE(too_deep_a_value_costs_only_its_own_call),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
