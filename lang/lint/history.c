// Temporal conditions that a program can satisfy, or outlast, too easily.
#include "lang/lint/linter.h"

static bool is_file_read(const struct dw_cond *predicate)
{
    return dw_cases_of_predicate(predicate) & DW_CASE_READ;
}

// Naming the request's id ties it to its outcome.
static bool stands_alone(const struct dw_cond *request)
{
    for (size_t i = 0; i < request->argument_count; i++) {
        if (dw_str_is(request->arguments[i].field.items[0], "requestId"))
            return false;
    }
    return true;
}

static void check_request(struct dw_linter *linter, const struct dw_rule *rule,
                          const struct dw_predicate_use *use)
{
    const char *harm = NULL;
    if (use->lean == DW_LEANS_ALLOW)
        harm = "satisfies this condition";
    else if (use->lean == DW_LEANS_DENY && is_file_read(use->predicate))
        harm = "counts as having read the file";
    if (harm && dw_str_is(use->predicate->event_kind, "request") && stands_alone(use->predicate) &&
        dw_lint_warn(linter->diags, rule, DW_LINT_REQUEST_GUARD, use->predicate->span,
                     "an attempt that was denied, or failed, also %s", harm))
        dw_diag_help(linter->diags, "use `::response` for what really happened");
}

// What a program has learnt, it keeps. A pause after the rule's own action is something else.
static bool is_taint(const struct dw_rule_parts *rule, const struct dw_predicate_use *use)
{
    dw_cases seen = dw_cases_of_predicate(use->predicate);
    if (use->lean != DW_LEANS_DENY || seen & rule->cases)
        return false;
    return is_file_read(use->predicate) || (seen & (DW_CASES_WEB | DW_CASES(MCP_CALL)) &&
                                            dw_str_is(use->predicate->event_kind, "response"));
}

static void check_window(struct dw_linter *linter, const struct dw_rule_parts *rule,
                         const struct dw_predicate_use *use)
{
    const struct dw_cond *past = use->past;
    // Where `since` is the reason to allow, its end denies.
    bool expires = past->kind != DW_COND_SINCE || past->operands[1] == use->predicate;
    if (expires && past->window != DW_WINDOW_UNBOUNDED && is_taint(rule, use) &&
        dw_lint_warn(linter->diags, rule->rule, DW_LINT_TAINT_EXPIRES, past->span,
                     "a program can keep what it read, and wait until this window has passed"))
        dw_diag_help(linter->diags, "`ever` has no window");
}

void dw_lint_history(struct dw_linter *linter, const struct dw_rule_parts *rule)
{
    for (size_t i = 0; i < rule->predicate_count; i++) {
        if (!rule->predicates[i].past)
            continue;
        check_request(linter, rule->rule, &rule->predicates[i]);
        check_window(linter, rule, &rule->predicates[i]);
    }
}
