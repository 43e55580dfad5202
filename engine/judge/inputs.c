#include "engine/judge/inputs.h"

// A path that stops at `input`, or before it, takes in every field.
static bool path_reads(struct dw_names path, struct dw_str field)
{
    if (path.count == 0)
        return true;
    return dw_str_is(path.items[0], "input") &&
           (path.count == 1 || dw_str_equal(path.items[1], field));
}

static bool cond_reads(const struct dw_cond *cond, struct dw_str field);

static bool term_reads(const struct dw_term *term, struct dw_str field)
{
    if (!term)
        return false;
    if (term->kind == DW_TERM_PATH)
        return term->root == DW_VAR_CONTEXT && path_reads(term->path, field);
    for (size_t i = 0; i < term->operand_count; i++) {
        if (term_reads(term->operands[i], field))
            return true;
    }
    return term->body && cond_reads(term->body, field);
}

static bool cond_reads(const struct dw_cond *cond, struct dw_str field)
{
    for (size_t i = 0; i < cond->operand_count; i++) {
        if (cond_reads(cond->operands[i], field))
            return true;
    }
    for (size_t i = 0; i < cond->argument_count; i++) {
        const struct dw_argument *argument = &cond->arguments[i];
        if (path_reads(argument->field, field) || term_reads(argument->term, field))
            return true;
    }
    return term_reads(cond->left, field) || term_reads(cond->right, field);
}

static bool is_context(const struct dw_expr *expr)
{
    return expr->kind == DW_EXPR_VARIABLE && expr->variable == DW_VAR_CONTEXT;
}

static bool is_input(const struct dw_expr *expr)
{
    return expr->kind == DW_EXPR_ATTR && is_context(expr->operands[0]) &&
           dw_str_is(expr->name, "input");
}

static bool expr_reads(const struct dw_expr *expr, struct dw_str field)
{
    if (is_context(expr) || is_input(expr) || expr->kind == DW_EXPR_PROVIDER)
        return true;
    if (expr->kind == DW_EXPR_TEMPORAL)
        return cond_reads(expr->leaf->cond, field);
    if (expr->kind == DW_EXPR_ATTR && is_input(expr->operands[0]))
        return dw_str_equal(expr->name, field);
    if (expr->kind == DW_EXPR_HAS && is_input(expr->operands[0]))
        return dw_str_equal(expr->names.items[0], field);
    if (expr->kind == DW_EXPR_HAS && is_context(expr->operands[0]))
        return expr->names.count > 1 && path_reads(expr->names, field);
    for (size_t i = 0; i < expr->operand_count; i++) {
        if (expr_reads(expr->operands[i], field))
            return true;
    }
    return false;
}

bool dw_policy_reads_input(const struct dw_policy *policy, struct dw_str field)
{
    for (size_t i = 0; i < policy->rule_count; i++) {
        const struct dw_rule *rule = &policy->rules[i];
        for (size_t j = 0; j < rule->clause_count; j++) {
            if (expr_reads(rule->clauses[j].condition, field))
                return true;
        }
    }
    return false;
}
