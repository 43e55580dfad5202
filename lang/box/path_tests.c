// Every test that a policy makes on a file's name.
#include "lang/box/reach_parts.h"

// True of a name that equals `literal`, or else that matches some of `like` and none of `except`.
struct path_test {
    bool in_workspace;
    struct dw_value literal;
    const struct dw_pattern *like, *except;
    size_t like_count, except_count;
};

struct dw_path_tests {
    struct dw_arena *arena;
    struct path_test *items;
    size_t count;
    bool opaque; // A name is used in some other way, such as being compared with another.
};

static bool is_name(struct dw_str field)
{
    return dw_str_is(field, "path") || dw_str_is(field, "workspace_path");
}

// Whether these names, below the context, lead to a file's name or to a record that holds one.
static bool reaches_name(struct dw_names names)
{
    return names.count == 0 ||
           (dw_str_is(names.items[0], "input") && (names.count == 1 || is_name(names.items[1])));
}

static void add(struct dw_path_tests *tests, struct dw_str field, struct path_test test)
{
    struct path_test *slot = DW_PUSH(tests->arena, tests->items, tests->count);
    test.in_workspace = dw_str_is(field, "workspace_path");
    if (slot)
        *slot = test;
}

static void collect_cond(struct dw_path_tests *tests, const struct dw_cond *cond, bool on_files);

static void collect_term(struct dw_path_tests *tests, const struct dw_term *term, bool on_files)
{
    if (!term)
        return;
    tests->opaque |= on_files && term->kind == DW_TERM_PATH && term->root == DW_VAR_CONTEXT &&
                     reaches_name(term->path);
    if (term->body)
        collect_cond(tests, term->body, on_files);
    for (size_t i = 0; i < term->operand_count; i++)
        collect_term(tests, term->operands[i], on_files);
}

static void collect_argument(struct dw_path_tests *tests, const struct dw_argument *argument)
{
    const struct dw_term *term = argument->term;
    struct dw_str field = dw_input_name(argument->field);
    if (!reaches_name(argument->field) || (term && term->kind == DW_TERM_WILDCARD))
        return;
    if (field.len == 0 || (term && term->kind != DW_TERM_LITERAL))
        tests->opaque = true;
    else if (term)
        add(tests, field, (struct path_test){ .literal = term->value });
    else
        add(tests, field,
            (struct path_test){ .like = argument->like,
                                .like_count = argument->like_count,
                                .except = argument->except,
                                .except_count = argument->except_count });
}

// `on_files` says whether the request being decided could be about a file.
static void collect_cond(struct dw_path_tests *tests, const struct dw_cond *cond, bool on_files)
{
    bool file_event =
        cond->kind == DW_COND_PREDICATE && dw_cases_of_predicate(cond) & DW_CASES_FILE;
    for (size_t i = 0; i < cond->argument_count; i++) {
        if (file_event)
            collect_argument(tests, &cond->arguments[i]);
        collect_term(tests, cond->arguments[i].term, on_files);
    }
    for (size_t i = 0; i < cond->operand_count; i++)
        collect_cond(tests, cond->operands[i], on_files);
    collect_term(tests, cond->left, on_files);
    collect_term(tests, cond->right, on_files);
}

static bool is_context(const struct dw_expr *expr)
{
    if (expr->kind == DW_EXPR_ATTR && dw_str_is(expr->name, "input"))
        expr = expr->operands[0];
    return expr->kind == DW_EXPR_VARIABLE && expr->variable == DW_VAR_CONTEXT;
}

static void collect_expr(struct dw_path_tests *tests, const struct dw_expr *expr)
{
    struct dw_membership test;
    struct dw_str field = dw_input_field(expr);
    if (field.len > 0 || is_context(expr) || expr->kind == DW_EXPR_PROVIDER) {
        tests->opaque |= field.len == 0 || is_name(field);
    } else if (expr->kind == DW_EXPR_HAS && is_context(expr->operands[0])) {
        return;
    } else if (expr->kind == DW_EXPR_LIKE && is_name(dw_input_field(expr->operands[0]))) {
        add(tests, dw_input_field(expr->operands[0]),
            (struct path_test){ .like = &expr->pattern, .like_count = 1 });
    } else if (dw_as_membership(expr, &test) && is_name(dw_input_field(test.subject))) {
        for (size_t i = 0; i < test.count; i++)
            add(tests, dw_input_field(test.subject),
                (struct path_test){ .literal = test.literals[i]->value });
    } else {
        for (size_t i = 0; i < expr->operand_count; i++)
            collect_expr(tests, expr->operands[i]);
    }
}

const struct dw_path_tests *dw_reach_find_path_tests(struct dw_arena *arena,
                                                     const struct dw_policy *policy)
{
    struct dw_path_tests *tests = DW_NEW(arena, struct dw_path_tests);
    if (!tests)
        return NULL;
    tests->arena = arena;
    for (size_t i = 0; i < policy->rule_count; i++) {
        const struct dw_rule *rule = &policy->rules[i];
        bool on_files = dw_cases_of_rule(rule) & DW_CASES_FILE;
        for (size_t j = 0; on_files && j < rule->clause_count; j++)
            collect_expr(tests, rule->clauses[j].condition);
    }
    for (size_t i = 0; i < policy->leaf_count; i++) {
        const struct dw_leaf *leaf = policy->leaves[i];
        collect_cond(tests, leaf->cond,
                     dw_cases_of_scope(&policy->rules[leaf->rule]) & DW_CASES_FILE);
    }
    return tests;
}

static bool passes(const struct path_test *test, struct dw_file_name name)
{
    struct dw_str text = test->in_workspace ? name.workspace_path : name.path;
    if (test->literal.kind == DW_STRING)
        return dw_str_equal(text, dw_value_str(test->literal));
    return dw_any_pattern_matches(test->like, test->like_count, text) &&
           !dw_any_pattern_matches(test->except, test->except_count, text);
}

bool dw_reach_tells_apart(const struct dw_reach *reach, struct dw_file_name a,
                          struct dw_file_name b)
{
    const struct dw_path_tests *tests = reach->path_tests;
    for (size_t i = 0; !tests->opaque && i < tests->count; i++) {
        if (passes(&tests->items[i], a) != passes(&tests->items[i], b))
            return true;
    }
    return tests->opaque;
}
