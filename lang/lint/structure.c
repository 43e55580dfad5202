// Rules that Strands Box refuses to load, whatever their literals say.
#include "lang/lint/linter.h"

static int compare_ids(const void *left, const void *right)
{
    const struct dw_rule *a = *(const struct dw_rule *const *)left;
    const struct dw_rule *b = *(const struct dw_rule *const *)right;
    int order = dw_str_compare(a->id, b->id);
    return order ? order : (a > b) - (a < b);
}

static void check_ids(struct dw_linter *linter)
{
    size_t count = linter->policy->rule_count;
    const struct dw_rule **sorted = DW_NEW_ARRAY(&linter->arena, const struct dw_rule *, count);
    if (!sorted)
        return;
    for (size_t i = 0; i < count; i++)
        sorted[i] = &linter->policy->rules[i];
    qsort(sorted, count, sizeof *sorted, compare_ids);
    for (size_t i = 1; i < count; i++) {
        const struct dw_rule *first = sorted[i - 1];
        if (first->id.len == 0 || !dw_str_equal(first->id, sorted[i]->id))
            continue;
        dw_lint_refuse(linter, DW_LINT_DUPLICATE_ID, sorted[i]->span,
                       "two rules have the id `%.*s`", DW_STR_ARGS(first->id));
        dw_diag_help(linter->diags, "the other is at %s:%zu", first->span.source->name,
                     (size_t)dw_source_position(first->span.source, first->span.start).line);
    }
}

// Any other is an MCP server's tool.
static bool is_box_action(const struct dw_uid *action)
{
    return dw_str_is(action->type, "Box::Action");
}

static void check_raised(struct dw_linter *linter, const struct dw_rule_parts *rule)
{
    const struct dw_scope *scope = &rule->rule->action;
    bool only_other = scope->uid_count > 0;
    for (size_t i = 0; i < scope->uid_count; i++)
        only_other &= is_box_action(&scope->uids[i]) && dw_str_is(scope->uids[i].id, "fs:other");
    if (only_other)
        dw_lint_refuse(linter, DW_LINT_NEVER_RAISED, scope->span, "a box never raises `%.*s`",
                       DW_STR_ARGS(scope->uids[0].id));
    for (size_t i = 0; i < rule->predicate_count; i++) {
        const struct dw_cond *predicate = rule->predicates[i].predicate;
        bool mcp =
            !is_box_action(&predicate->action) || dw_str_is(predicate->action.id, "mcp:call");
        if (!mcp || !dw_str_is(predicate->event_kind, "error"))
            continue;
        dw_lint_refuse(linter, DW_LINT_NEVER_RAISED, predicate->span,
                       "an MCP call never ends in `::error`");
        dw_diag_help(linter->diags, "a call that fails is a `::response` too");
    }
}

static struct dw_str family_of(const struct dw_uid *action)
{
    struct dw_str rest = action->id;
    struct dw_str family = rest;
    if (is_box_action(action))
        dw_str_split(&rest, ':', &family);
    return family;
}

// `sandbox` and `actor` mean the same in every family.
static const struct dw_field_use *find_own_input(const struct dw_rule_parts *rule)
{
    for (size_t i = 0; i < rule->use_count; i++) {
        const struct dw_field_use *use = &rule->uses[i];
        if (!use->of_past_event && !dw_str_is(use->field, "sandbox") &&
            !dw_str_is(use->field, "actor"))
            return use;
    }
    return NULL;
}

// `path` is a file in one family and part of a URL in another.
void dw_lint_families(struct dw_linter *linter, const struct dw_rule_parts *rule)
{
    const struct dw_scope *scope = &rule->rule->action;
    bool families = scope->kind == DW_SCOPE_ANY;
    bool namespaces = false;
    for (size_t i = 1; i < scope->uid_count; i++) {
        namespaces |= !dw_str_equal(scope->uids[0].type, scope->uids[i].type);
        families |= !dw_str_equal(family_of(&scope->uids[0]), family_of(&scope->uids[i]));
    }
    const struct dw_field_use *read = families ? find_own_input(rule) : NULL;
    const char *fault = scope->uid_count ? "reads `context.input` for actions of several families"
                                         : "reads `context.input` and names no action";
    if ((read || namespaces) &&
        dw_lint_warn(linter->diags, rule->rule, DW_LINT_MIXED_INPUTS,
                     read ? read->span : scope->span, "Strands Box refuses a rule that %s",
                     read ? fault : "lists actions of several namespaces"))
        dw_diag_help(
            linter->diags,
            "dwbox runs it; for both, write a rule for each family, such as `net:` and `http:`");
}

static const struct dw_rule *find_unconditional(const struct dw_linter *linter, dw_cases cases)
{
    const struct dw_rule_parts *rule = linter->rules;
    while (rule->rule->forbid || rule->rule->clause_count > 0 || !(rule->cases & cases))
        rule++;
    return rule->rule;
}

static void check_temporal_permits(struct dw_linter *linter)
{
    const struct dw_rule_parts *end = linter->rules + linter->policy->rule_count;
    dw_cases always = 0;
    for (const struct dw_rule_parts *rule = linter->rules; rule < end; rule++)
        always |= !rule->rule->forbid && rule->rule->clause_count == 0 ? rule->cases : 0;
    for (struct dw_rule_parts *rule = linter->rules; rule < end; rule++) {
        if (rule->rule->forbid || !rule->temporal || !(rule->cases & always))
            continue;
        rule->dead = true;
        dw_lint_refuse(linter, DW_LINT_IDLE_TEMPORAL_PERMIT, rule->rule->span,
                       "this condition limits nothing, as %s always permits the action",
                       dw_lint_rule_name(linter, find_unconditional(linter, rule->cases)));
        dw_diag_help(linter->diags, "permits add up: write the limit as a `forbid`");
    }
}

void dw_lint_structure(struct dw_linter *linter)
{
    check_ids(linter);
    for (size_t i = 0; i < linter->policy->rule_count; i++)
        check_raised(linter, &linter->rules[i]);
    check_temporal_permits(linter);
}
