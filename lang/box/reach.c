#include "lang/box/reach_parts.h"

struct survey {
    dw_cases permitted, forbidden, observed, named;
    bool exit_status;
};

enum truth { NO, YES, MAYBE };

// What `cond` says at an event that none of its predicates matches.
static enum truth at_unrelated_event(const struct dw_cond *cond)
{
    enum truth result = YES;
    switch (cond->kind) {
    case DW_COND_PREDICATE:
        return NO;
    case DW_COND_NOT:
        result = at_unrelated_event(cond->operands[0]);
        if (result == MAYBE)
            return MAYBE;
        return result == YES ? NO : YES;
    case DW_COND_EXISTS:
        return at_unrelated_event(cond->operands[0]) == NO ? NO : MAYBE;
    case DW_COND_AND:
        for (size_t i = 0; i < cond->operand_count && result != NO; i++) {
            enum truth part = at_unrelated_event(cond->operands[i]);
            result = part == YES ? result : part;
        }
        return result;
    default:
        return MAYBE;
    }
}

// Whether leaving unrelated events out of the history could change what this operator says.
static bool feels_every_event(const struct dw_cond *cond)
{
    if (cond->kind == DW_COND_FORMERLY)
        return at_unrelated_event(cond->operands[0]) != NO;
    if (cond->kind == DW_COND_SINCE)
        return at_unrelated_event(cond->operands[0]) != YES ||
               at_unrelated_event(cond->operands[1]) != NO;
    return cond->kind == DW_COND_PREVIOUS;
}

static void note_value(struct survey *survey, struct dw_value value)
{
    if (value.kind == DW_ENTITY)
        survey->named |= dw_cases_of_operation_uid(value.uid);
}

static void survey_cond(struct survey *survey, const struct dw_cond *cond);

static void survey_term(struct survey *survey, const struct dw_term *term)
{
    if (!term)
        return;
    if (term->kind == DW_TERM_LITERAL)
        note_value(survey, term->value);
    if (term->body)
        survey_cond(survey, term->body);
    for (size_t i = 0; i < term->operand_count; i++)
        survey_term(survey, term->operands[i]);
}

static void survey_cond(struct survey *survey, const struct dw_cond *cond)
{
    if (feels_every_event(cond)) {
        survey->observed = DW_CASES_ALL;
        survey->exit_status = true;
    }
    if (cond->kind == DW_COND_PREDICATE) {
        dw_cases cases = dw_cases_of_predicate(cond);
        survey->observed |= cases;
        survey->exit_status |= (cases & (DW_CASES(SHELL_EXEC) | DW_CASES(SHELL_SPAWN))) &&
                               dw_str_is(cond->event_kind, "response");
    }
    for (size_t i = 0; i < cond->operand_count; i++)
        survey_cond(survey, cond->operands[i]);
    for (size_t i = 0; i < cond->argument_count; i++)
        survey_term(survey, cond->arguments[i].term);
    survey_term(survey, cond->left);
    survey_term(survey, cond->right);
}

static void survey_expr(struct survey *survey, const struct dw_expr *expr)
{
    if (expr->kind == DW_EXPR_LITERAL)
        note_value(survey, expr->value);
    for (size_t i = 0; i < expr->operand_count; i++)
        survey_expr(survey, expr->operands[i]);
}

static struct dw_use use_of(const struct survey *survey, dw_cases cases)
{
    return (struct dw_use){ .permitted = survey->permitted & cases,
                            .forbidden = survey->forbidden & cases,
                            .observed = survey->observed & cases };
}

const struct dw_reach *dw_reach_new(struct dw_arena *arena, const struct dw_policy *policy)
{
    struct dw_reach *reach = DW_NEW(arena, struct dw_reach);
    if (!reach)
        return NULL;
    struct survey survey = { 0 };
    for (size_t i = 0; i < policy->rule_count; i++) {
        const struct dw_rule *rule = &policy->rules[i];
        *(rule->forbid ? &survey.forbidden : &survey.permitted) |= dw_cases_of_rule(rule);
        for (size_t j = 0; j < rule->clause_count; j++)
            survey_expr(&survey, rule->clauses[j].condition);
    }
    for (size_t i = 0; i < policy->leaf_count; i++)
        survey_cond(&survey, policy->leaves[i]->cond);

    for (size_t i = 0; i < DW_ACTION_COUNT; i++)
        reach->actions[i] = use_of(&survey, dw_cases_of_action((enum dw_action)i));
    for (size_t i = 0; i < DW_FILE_OPERATION_COUNT; i++) {
        reach->operations[i] = use_of(&survey, DW_CASE_OPERATION(i));
        reach->named[i] = survey.named & DW_CASE_OPERATION(i);
    }
    reach->observes_exit_status = survey.exit_status;
    dw_reach_find_roots(arena, policy, reach);
    reach->path_tests = dw_reach_find_path_tests(arena, policy);
    return arena->failed ? NULL : reach;
}
