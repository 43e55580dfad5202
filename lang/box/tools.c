#include "lang/box/tools.h"

#include "base/text.h"
#include "lang/types/checker.h"

struct finder {
    struct dw_policy *policy;
    size_t rule;
};

static void note(struct finder finder, const struct dw_uid *uid, struct dw_span span, bool in_scope)
{
    struct dw_policy *policy = finder.policy;
    if (!dw_str_ends(uid->type, DW_STR("::Action")) || dw_str_is(uid->type, "Box::Action"))
        return;
    struct dw_tool_use *use = DW_PUSH(&policy->arena, policy->tool_uses, policy->tool_use_count);
    if (use)
        *use = (struct dw_tool_use){
            .rule = finder.rule, .action = *uid, .in_scope = in_scope, .span = span
        };
}

static void find_in_cond(struct finder finder, const struct dw_cond *cond);

static void find_in_term(struct finder finder, const struct dw_term *term)
{
    if (!term)
        return;
    if (term->kind == DW_TERM_LITERAL && term->value.kind == DW_ENTITY)
        note(finder, term->value.uid, term->span, false);
    if (term->body)
        find_in_cond(finder, term->body);
    for (size_t i = 0; i < term->operand_count; i++)
        find_in_term(finder, term->operands[i]);
}

static void find_in_cond(struct finder finder, const struct dw_cond *cond)
{
    if (cond->kind == DW_COND_PREDICATE)
        note(finder, &cond->action, cond->span, false);
    for (size_t i = 0; i < cond->argument_count; i++)
        find_in_term(finder, cond->arguments[i].term);
    find_in_term(finder, cond->left);
    find_in_term(finder, cond->right);
    for (size_t i = 0; i < cond->operand_count; i++)
        find_in_cond(finder, cond->operands[i]);
}

static void find_in_expr(struct finder finder, const struct dw_expr *expr)
{
    if (expr->kind == DW_EXPR_LITERAL && expr->value.kind == DW_ENTITY)
        note(finder, expr->value.uid, expr->span, false);
    if (expr->kind == DW_EXPR_TEMPORAL)
        find_in_cond(finder, expr->leaf->cond);
    for (size_t i = 0; i < expr->operand_count; i++)
        find_in_expr(finder, expr->operands[i]);
}

static void find_uses(struct dw_policy *policy)
{
    for (size_t i = 0; i < policy->rule_count; i++) {
        const struct dw_rule *rule = &policy->rules[i];
        struct finder finder = { policy, i };
        for (size_t j = 0; j < rule->action.uid_count; j++)
            note(finder, &rule->action.uids[j], rule->action.span, true);
        for (size_t j = 0; j < rule->clause_count; j++)
            find_in_expr(finder, rule->clauses[j].condition);
    }
}

static bool is_configured(const struct dw_tools *tools, struct dw_str space)
{
    for (size_t i = 0; i < tools->namespaces.count; i++) {
        if (dw_str_is(space, tools->namespaces.items[i]))
            return true;
    }
    return false;
}

static bool is_deferred(const struct dw_tools *tools, const struct dw_schema *known,
                        const struct dw_uid *action)
{
    return !dw_schema_entity_type(known, action->type) &&
           is_configured(tools, dw_namespace_of(action->type));
}

static int compare_uids(const void *a, const void *b)
{
    return dw_uid_compare(a, b);
}

// Declares each of `actions`, which it sorts, with an empty input and output.
static void print_stubs(struct dw_buf *out, struct dw_uid *actions, size_t count)
{
    qsort(actions, count, sizeof *actions, compare_uids);
    for (size_t i = 0; i < count; i++) {
        bool opens = i == 0 || !dw_str_equal(actions[i - 1].type, actions[i].type);
        if (!opens && dw_uid_equal(&actions[i - 1], &actions[i]))
            continue;
        if (opens)
            dw_buf_printf(out, "%snamespace %.*s {\n", i > 0 ? "}\n" : "",
                          DW_STR_ARGS(dw_namespace_of(actions[i].type)));
        dw_buf_add_text(out, "action ");
        dw_string_print(out, actions[i].id);
        dw_buf_add_text(out, " appliesTo { principal: Box::Agent, resource: Box::Resource, "
                             "context: { input: {}, output?: {} } };\n");
    }
    dw_buf_add_text(out, "}\n");
}

// The Box vocabulary, the tools' schemas, and `stubs` unless it is NULL.
static const struct dw_schema *join_schemas(struct dw_arena *arena, const struct dw_tools *tools,
                                            const struct dw_buf *stubs, struct dw_diags *diags)
{
    const struct dw_source **sources =
        DW_NEW_ARRAY(arena, const struct dw_source *, tools->schema_count + 2);
    size_t count = 0;
    if (sources) {
        sources[count++] = dw_source_builtin("box.cedarschema");
        for (size_t i = 0; i < tools->schema_count; i++)
            sources[count++] = dw_source_copy(arena, tools->schemas[i]);
        if (stubs)
            sources[count++] = dw_source_copy(
                arena, &(struct dw_source){ .name = "<tools>", .text = dw_buf_str(stubs) });
    }
    if (!sources || arena->failed || (stubs && stubs->failed)) {
        dw_reject_memory(diags);
        return NULL;
    }
    return dw_schema_parse_all(arena, sources, count, diags);
}

static void report_unknown(const struct dw_tools *tools, const struct dw_tool_use *use,
                           struct dw_diags *diags)
{
    struct dw_nearest nearest = { .wanted = dw_namespace_of(use->action.type) };
    dw_diag_error(diags, use->span, "there are no actions in the namespace `%.*s`",
                  DW_STR_ARGS(nearest.wanted));
    dw_diag_help(diags, "for an MCP server's tools, declare `[mcp.%.*s]` in box.toml",
                 DW_STR_ARGS(nearest.wanted));
    dw_nearest_offer(&nearest, DW_STR("Box"));
    for (size_t i = 0; i < tools->namespaces.count; i++)
        dw_nearest_offer(&nearest, dw_str_of(tools->namespaces.items[i]));
    dw_diag_suggest(diags, nearest.best);
}

const struct dw_schema *dw_tools_declare(struct dw_policy *policy, const struct dw_tools *tools,
                                         struct dw_diags *diags)
{
    static const struct dw_tools none;
    tools = tools ? tools : &none;
    find_uses(policy);
    struct dw_uid *deferred = DW_NEW_ARRAY(&policy->arena, struct dw_uid, policy->tool_use_count);
    const struct dw_schema *known = join_schemas(&policy->arena, tools, NULL, diags);
    if (!known || !deferred)
        return NULL;

    size_t count = 0;
    for (size_t i = 0; i < policy->tool_use_count; i++) {
        struct dw_tool_use *use = &policy->tool_uses[i];
        use->untyped = !dw_schema_entity_type(known, use->action.type);
        if (is_deferred(tools, known, &use->action))
            deferred[count++] = use->action;
        else if (use->untyped)
            report_unknown(tools, use, diags);
    }
    if (count == 0)
        return known;
    dw_autobuf struct dw_buf stubs = { 0 };
    print_stubs(&stubs, deferred, count);
    return join_schemas(&policy->arena, tools, &stubs, diags);
}

// Validates the rules from `from` up to `to` against `schema`, as if there were no others.
static bool validate_rules(const struct dw_policy *policy, const struct dw_schema *schema,
                           size_t from, size_t to, struct dw_diags *diags)
{
    const struct dw_policy part = {
        .rules = policy->rules + from,
        .rule_count = to - from,
        .leaves = policy->leaves,
        .leaf_count = policy->leaf_count,
        .provider_calls = policy->provider_calls,
        .provider_call_count = policy->provider_call_count,
        .schema = schema,
        .events = policy->events,
    };
    return dw_policy_validate(&part, diags);
}

static void check_windows(struct dw_checker *checker, const struct dw_expr *expr)
{
    if (expr->kind == DW_EXPR_TEMPORAL)
        dw_check_leaf_timing(checker, expr->leaf);
    // A box has no providers, and an untyped rule must not slip one past.
    if (expr->kind == DW_EXPR_PROVIDER)
        dw_check_provider_call(checker, expr->provider);
    for (size_t i = 0; i < expr->operand_count; i++)
        check_windows(checker, expr->operands[i]);
}

bool dw_tools_validate(const struct dw_policy *policy, struct dw_diags *diags)
{
    size_t errors = diags->errors, next = 0;
    bool valid = true;
    for (size_t i = 0; i < policy->tool_use_count; i++) {
        const struct dw_tool_use *use = &policy->tool_uses[i];
        if (!use->untyped || use->rule < next)
            continue;
        valid &= validate_rules(policy, policy->schema, next, use->rule, diags);
        next = use->rule + 1;

        const struct dw_rule *rule = &policy->rules[use->rule];
        struct dw_checker checker = {
            .policy = policy, .schema = policy->schema, .diags = diags, .rule = rule
        };
        for (size_t j = 0; j < rule->clause_count; j++)
            check_windows(&checker, rule->clauses[j].condition);
        dw_arena_free(&checker.scratch);
    }
    valid &= validate_rules(policy, policy->schema, next, policy->rule_count, diags);
    return valid && diags->errors == errors;
}

bool dw_policy_check_tools(const struct dw_policy *policy, const struct dw_tools *tools,
                           bool *unsound, struct dw_diags *diags)
{
    dw_autoarena struct dw_arena arena = { 0 };
    const struct dw_schema *known = join_schemas(&arena, tools, NULL, diags);
    if (!known)
        return false;
    for (size_t i = 0; i < policy->rule_count; i++)
        unsound[i] = false;

    for (size_t i = 0; i < policy->tool_use_count;) {
        size_t rule = policy->tool_uses[i].rule;
        bool waits = false;
        for (; i < policy->tool_use_count && policy->tool_uses[i].rule == rule; i++)
            waits |= is_deferred(tools, known, &policy->tool_uses[i].action);
        unsound[rule] = !waits && !validate_rules(policy, known, rule, rule + 1, diags);
    }
    return true;
}
