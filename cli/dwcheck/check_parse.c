// `dwcheck check-parse`
#include "cli/dwcheck/session.h"
#include "lang/types/providers.h"

struct summary {
    size_t leaves;
    json_t *providers, *undeclared;
};

static void summarize(const struct dw_expr *expr, const struct dw_providers *declared,
                      struct summary *summary)
{
    summary->leaves += expr->kind == DW_EXPR_TEMPORAL;
    if (expr->kind == DW_EXPR_PROVIDER) {
        struct dw_str name = expr->provider->steps[0].name;
        dw_json_push(&summary->providers, dw_json_text(name));
        if (!dw_providers_find(declared, name))
            dw_json_push(&summary->undeclared, dw_json_text(name));
    }
    for (size_t i = 0; i < expr->operand_count; i++)
        summarize(expr->operands[i], declared, summary);
}

static void print_notes(struct dw_buf *out, size_t rule, const struct summary *summary)
{
    size_t calls = json_array_size(summary->providers);
    if (summary->leaves + calls == 0)
        return;
    dw_buf_printf(out, "  policy %zu: ", rule);
    if (summary->leaves > 0)
        dw_buf_printf(out, "%zu temporal leaf/leaves%s", summary->leaves, calls ? ", " : "\n");
    if (calls > 0)
        dw_buf_printf(out, "%zu provider call(s)\n", calls);
    for (size_t i = 0; i < json_array_size(summary->undeclared); i++)
        dw_buf_printf(out, "  policy %zu: warning: undeclared provider `%s`\n", rule,
                      json_string_value(json_array_get(summary->undeclared, i)));
}

int dw_dwcheck_check_parse(int argc, char **argv)
{
    dw_autosession struct dw_session session = { 0 };
    const struct dw_command_line line = {
        .usage = "check-parse [OPTIONS] FILE",
        .summary = "Checks a policy's syntax, macros and variables. Needs no schema.",
    };
    int status;
    if (!dw_session_arguments(&session, argc, argv, line, DW_SCHEMA_UNUSED, &status))
        return status;
    if (!dw_session_parse(&session))
        return dw_session_fail(&session);

    const struct dw_policy *policy = session.policy;
    bool as_json = dw_session_wants_json(&session);
    json_auto_t *rules = json_array();
    if (!as_json)
        dw_buf_printf(&session.out, "OK: parsed %zu %s.\n", policy->rule_count,
                      policy->rule_count == 1 ? "policy" : "policies");
    for (size_t i = 0; i < policy->rule_count; i++) {
        struct summary summary = { 0, json_array(), json_array() };
        for (size_t j = 0; j < policy->rules[i].clause_count; j++)
            summarize(policy->rules[i].clauses[j].condition, session.providers, &summary);
        if (as_json)
            dw_json_push(
                &rules, json_pack("{s:I,s:b,s:O,s:O}", "temporal_count", (json_int_t)summary.leaves,
                                  "uses_temporal", summary.leaves > 0, "provider_invocations",
                                  summary.providers, "undeclared_providers", summary.undeclared));
        else
            print_notes(&session.out, i, &summary);
        json_decref(summary.providers);
        json_decref(summary.undeclared);
    }
    if (as_json)
        dw_json_print(&session.out, json_pack("{s:I,s:O}", "policy_count",
                                              (json_int_t)policy->rule_count, "policies", rules));
    return dw_session_finish(&session, DW_DWCHECK_OK);
}
