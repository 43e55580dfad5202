#include "lang/box/cases.h"

const struct dw_operation_name dw_file_operations[DW_FILE_OPERATION_COUNT] = {
#define X(name, action, type, id) { DW_ACTION_##action, { DW_STR_INIT(type), DW_STR_INIT(id) } },
    DW_FILE_OPERATIONS(X)
#undef X
};

static const struct dw_uid actions[] = {
#define X(name, id) { DW_STR_INIT("Box::Action"), DW_STR_INIT(id) },
    DW_BOX_ACTIONS(X)
#undef X
};

_Static_assert(DW_ACTION_FS_MOVE + 1 == DW_ACTION_NET_CONNECT, "the file actions come first");

struct outcomes {
    dw_cases yes, no;
};

static const struct outcomes unknown = { DW_CASES_ALL, DW_CASES_ALL };

dw_cases dw_cases_of_action(enum dw_action action)
{
    if (action >= DW_ACTION_NET_CONNECT)
        return DW_CASE_OPERATION(DW_FILE_OPERATION_COUNT + action - DW_ACTION_NET_CONNECT);
    dw_cases cases = 0;
    for (size_t i = 0; i < DW_COUNT(dw_file_operations); i++)
        cases |= dw_file_operations[i].action == action ? DW_CASE_OPERATION(i) : 0;
    return cases;
}

dw_cases dw_cases_of_action_uid(const struct dw_uid *uid)
{
    for (size_t i = 0; i < DW_COUNT(actions); i++) {
        if (dw_uid_equal(uid, &actions[i]))
            return dw_cases_of_action((enum dw_action)i);
    }
    return 0;
}

dw_cases dw_cases_of_operation_uid(const struct dw_uid *uid)
{
    for (size_t i = 0; i < DW_COUNT(dw_file_operations); i++) {
        if (dw_uid_equal(uid, &dw_file_operations[i].uid))
            return DW_CASE_OPERATION(i);
    }
    return 0;
}

static bool is_variable(const struct dw_expr *expr, enum dw_variable variable)
{
    return expr->kind == DW_EXPR_VARIABLE && expr->variable == variable;
}

struct dw_str dw_input_field(const struct dw_expr *expr)
{
    if (expr->kind != DW_EXPR_ATTR)
        return DW_STR("");
    const struct dw_expr *input = expr->operands[0];
    bool is_input = input->kind == DW_EXPR_ATTR && dw_str_is(input->name, "input") &&
                    is_variable(input->operands[0], DW_VAR_CONTEXT);
    return is_input ? expr->name : DW_STR("");
}

struct dw_str dw_input_name(struct dw_names names)
{
    return names.count == 2 && dw_str_is(names.items[0], "input") ? names.items[1] : DW_STR("");
}

static bool take_set(const struct dw_expr *set, struct dw_membership *out)
{
    if (set->kind != DW_EXPR_SET)
        return false;
    for (size_t i = 0; i < set->operand_count; i++) {
        if (set->operands[i]->kind != DW_EXPR_LITERAL)
            return false;
    }
    out->literals = set->operands;
    out->count = set->operand_count;
    return true;
}

// Box's entities have no ancestors, so `in` is equality.
bool dw_as_membership(const struct dw_expr *expr, struct dw_membership *out)
{
    if (expr->operand_count != 2)
        return false;
    if (expr->kind == DW_EXPR_CALL && expr->function == DW_FN_CONTAINS) {
        *out = (struct dw_membership){ .subject = expr->operands[1] };
        return take_set(expr->operands[0], out);
    }
    if (expr->kind != DW_EXPR_BINARY ||
        (expr->op != DW_EQ && expr->op != DW_NE && expr->op != DW_IN))
        return false;
    size_t literal = expr->operands[1]->kind == DW_EXPR_LITERAL || expr->op == DW_IN;
    *out = (struct dw_membership){ expr->operands[1 - literal], &expr->operands[literal], 1,
                                   expr->op == DW_NE };
    return expr->operands[literal]->kind == DW_EXPR_LITERAL ||
           (expr->op == DW_IN && take_set(expr->operands[1], out));
}

static struct outcomes flipped(struct outcomes outcomes)
{
    return (struct outcomes){ outcomes.no, outcomes.yes };
}

static struct outcomes judge_membership(const struct dw_membership *test)
{
    bool on_action = is_variable(test->subject, DW_VAR_ACTION);
    if (!on_action && !dw_str_is(dw_input_field(test->subject), "operation"))
        return unknown;
    dw_cases listed = 0;
    for (size_t i = 0; i < test->count; i++) {
        struct dw_value value = test->literals[i]->value;
        if (value.kind == DW_ENTITY)
            listed |= on_action ? dw_cases_of_action_uid(value.uid)
                                : dw_cases_of_operation_uid(value.uid);
    }
    struct outcomes result = { listed, DW_CASES_ALL & ~listed };
    return test->negated ? flipped(result) : result;
}

static struct outcomes judge(const struct dw_expr *expr);

static struct outcomes judge_chain(const struct dw_expr *chain)
{
    // An `||` is a negated `&&` of negated operands.
    bool flip = chain->kind == DW_EXPR_OR;
    struct outcomes all = { DW_CASES_ALL, 0 };
    for (size_t i = 0; i < chain->operand_count; i++) {
        struct outcomes one = judge(chain->operands[i]);
        all.yes &= flip ? one.no : one.yes;
        all.no |= flip ? one.yes : one.no;
    }
    return flip ? flipped(all) : all;
}

static struct outcomes judge_if(const struct dw_expr *expr)
{
    struct outcomes test = judge(expr->operands[0]);
    struct outcomes then = judge(expr->operands[1]);
    struct outcomes otherwise = judge(expr->operands[2]);
    return (struct outcomes){ (test.yes & then.yes) | (test.no & otherwise.yes),
                              (test.yes & then.no) | (test.no & otherwise.no) };
}

static struct outcomes judge(const struct dw_expr *expr)
{
    static const struct outcomes always = { DW_CASES_ALL, 0 };
    struct dw_membership test;
    switch (expr->kind) {
    case DW_EXPR_LITERAL:
        if (expr->value.kind != DW_BOOL)
            return unknown;
        return expr->value.number ? always : flipped(always);
    case DW_EXPR_NOT:
        return flipped(judge(expr->operands[0]));
    case DW_EXPR_AND:
    case DW_EXPR_OR:
        return judge_chain(expr);
    case DW_EXPR_IF:
        return judge_if(expr);
    default:
        return dw_as_membership(expr, &test) ? judge_membership(&test) : unknown;
    }
}

dw_cases dw_cases_where(const struct dw_expr *condition, bool outcome)
{
    struct outcomes outcomes = judge(condition);
    return outcome ? outcomes.yes : outcomes.no;
}

dw_cases dw_cases_of_scope(const struct dw_rule *rule)
{
    dw_cases cases = rule->action.kind == DW_SCOPE_ANY ? DW_CASES_ALL : 0;
    for (size_t i = 0; i < rule->action.uid_count; i++)
        cases |= dw_cases_of_action_uid(&rule->action.uids[i]);
    return cases;
}

dw_cases dw_cases_of_rule(const struct dw_rule *rule)
{
    dw_cases cases = rule->is_template ? 0 : dw_cases_of_scope(rule);
    for (size_t i = 0; cases && i < rule->clause_count; i++)
        cases &= dw_cases_where(rule->clauses[i].condition, !rule->clauses[i].unless);
    return cases;
}

dw_cases dw_cases_of_predicate(const struct dw_cond *predicate)
{
    dw_cases cases = dw_cases_of_action_uid(&predicate->action);
    for (size_t i = 0; i < predicate->argument_count; i++) {
        const struct dw_term *term = predicate->arguments[i].term;
        if (term && term->kind == DW_TERM_LITERAL && term->value.kind == DW_ENTITY &&
            dw_str_is(dw_input_name(predicate->arguments[i].field), "operation"))
            cases &= dw_cases_of_operation_uid(term->value.uid);
    }
    return cases;
}
