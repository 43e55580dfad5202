// What dwbox adds to Dogwood and to Box's vocabulary.
#include "lang/lint/linter.h"

static void report(struct dw_linter *linter, const struct dw_rule *rule, struct dw_span span,
                   const char *what)
{
    dw_lint_warn(linter->diags, rule, DW_LINT_NOT_PORTABLE, span, "%s", what);
}

static void check_cond(struct dw_linter *linter, const struct dw_rule *rule,
                       const struct dw_cond *cond);

static void check_term(struct dw_linter *linter, const struct dw_rule *rule,
                       const struct dw_term *term)
{
    if (term && term->body)
        check_cond(linter, rule, term->body);
    for (size_t i = 0; term && i < term->operand_count; i++)
        check_term(linter, rule, term->operands[i]);
}

static void check_cond(struct dw_linter *linter, const struct dw_rule *rule,
                       const struct dw_cond *cond)
{
    if (cond->kind == DW_COND_FORMERLY && cond->window == DW_WINDOW_UNBOUNDED)
        report(linter, rule, cond->span, "other Dogwood engines have no `ever`");
    for (size_t i = 0; i < cond->argument_count; i++) {
        if (!cond->arguments[i].term)
            report(linter, rule, cond->arguments[i].span,
                   "other Dogwood engines have no `like` in a predicate");
    }
    for (size_t i = 0; i < cond->operand_count; i++)
        check_cond(linter, rule, cond->operands[i]);
    check_term(linter, rule, cond->left);
    check_term(linter, rule, cond->right);
}

static void check_fields(struct dw_linter *linter, const struct dw_rule_parts *rule)
{
    static const char *const added[] = { "sandbox", "actor",   "workspace_path", "args",
                                         "query",   "headers", "git_refs",       "ip" };
    for (size_t i = 0; i < DW_COUNT(added); i++) {
        const struct dw_field_use *use = rule->uses;
        size_t left = rule->use_count;
        for (; left > 0 && !dw_str_is(use->field, added[i]); left--)
            use++;
        if (left > 0)
            dw_lint_warn(linter->diags, rule->rule, DW_LINT_NOT_PORTABLE, use->span,
                         "Strands Box has no input `%s`", added[i]);
    }
}

void dw_lint_portability(struct dw_linter *linter)
{
    const struct dw_policy *policy = linter->policy;
    for (size_t i = 0; i < policy->import_count; i++) {
        if (!policy->imports[i].source->builtin)
            report(linter, NULL, policy->imports[i], "other Dogwood engines have no `import`");
    }
    for (size_t i = 0; i < policy->leaf_count; i++)
        check_cond(linter, &policy->rules[policy->leaves[i]->rule], policy->leaves[i]->cond);
    for (size_t i = 0; i < policy->rule_count; i++) {
        const struct dw_rule *rule = &policy->rules[i];
        if (rule->ask)
            report(linter, rule, rule->span,
                   "other Dogwood engines ignore `@ask`, and just forbid");
        check_fields(linter, &linter->rules[i]);
    }
}
