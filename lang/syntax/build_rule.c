// A rule: its annotations, its scope and its clauses.
#include "base/text.h"
#include "lang/syntax/builder.h"

static struct dw_place at(const struct dw_node *node)
{
    return (struct dw_place){ .node = node };
}

static void build_annotations(struct dw_builder *builder, const struct dw_node *group,
                              struct dw_rule *rule)
{
    if (group->count == 0)
        return;
    rule->annotations = DW_NEW_ARRAY(builder->arena, struct dw_annotation, group->count);
    struct dw_names names = { DW_NEW_ARRAY(builder->arena, struct dw_str, group->count), 0 };
    if (!rule->annotations || !names.items)
        return;

    for (const struct dw_node *node = group->first; node; node = node->next) {
        struct dw_annotation annotation = {
            .name = dw_place_text(builder, at(node->first)),
            .value = node->count > 1 ? dw_build_string(builder, at(node->last)) : DW_STR(""),
            .span = dw_place_span(builder, at(node)),
        };
        rule->annotations[rule->annotation_count++] = annotation;
        names.items[names.count++] = annotation.name;
        if (dw_str_is(annotation.name, "id"))
            rule->id = annotation.value;
        else if (dw_str_is(annotation.name, "description"))
            rule->description = annotation.value;
        else if (dw_str_is(annotation.name, "ask"))
            rule->ask = true;
    }

    size_t repeat = dw_build_find_repeat(builder, names);
    if (repeat < names.count) {
        dw_diag_error(builder->diags, rule->annotations[repeat].span,
                      "this rule already has `@%.*s`", DW_STR_ARGS(names.items[repeat]));
        builder->failed = true;
    }
}

static void add_uid(struct dw_builder *builder, const struct dw_node *node, bool is_action,
                    struct dw_scope *scope)
{
    if (node->kind != DW_NODE_UID) {
        dw_build_error(builder, at(node), "a scope takes an entity here");
        dw_diag_help(builder->diags, "write `%s`; any other test goes in `when { … }`",
                     is_action ? "Namespace::Action::\"name\"" : "Type::\"id\"");
        return;
    }
    struct dw_uid uid = dw_build_uid(builder, at(node));
    if (is_action && !dw_str_is(uid.type, "Action") && !dw_str_ends(uid.type, DW_STR("::Action"))) {
        dw_build_error(builder, at(node->first), "an action's type must end in `Action`");
        dw_diag_help(builder->diags, "write `Namespace::Action::\"name\"`");
    }
    struct dw_uid *slot = DW_PUSH(builder->arena, scope->uids, scope->uid_count);
    if (slot)
        *slot = uid;
}

static void build_target(struct dw_builder *builder, const struct dw_node *node,
                         struct dw_str variable, struct dw_scope *scope)
{
    bool is_action = dw_str_is(variable, "action");
    struct dw_str text = dw_place_text(builder, at(node));
    if (node->kind == DW_NODE_PARAMETER && !is_action) {
        scope->is_slot = true;
        if (!dw_str_equal((struct dw_str){ text.data + 1, text.len - 1 }, variable))
            dw_build_error(builder, at(node), "the only slot for `%.*s` is `?%.*s`",
                           DW_STR_ARGS(variable), DW_STR_ARGS(variable));
    } else if (node->kind == DW_NODE_LIST && is_action && scope->kind == DW_SCOPE_IN) {
        for (const struct dw_node *item = node->first; item; item = item->next)
            add_uid(builder, item, true, scope);
    } else {
        add_uid(builder, node, is_action, scope);
    }
}

static struct dw_scope *find_scope(struct dw_builder *builder, const struct dw_node *name,
                                   struct dw_rule *rule)
{
    struct dw_nearest nearest = { .wanted = dw_place_text(builder, at(name)) };
    const struct {
        struct dw_str name;
        struct dw_scope *scope;
    } scopes[] = {
        { DW_STR("principal"), &rule->principal },
        { DW_STR("action"), &rule->action },
        { DW_STR("resource"), &rule->resource },
    };
    for (size_t i = 0; i < DW_COUNT(scopes); i++) {
        if (!dw_str_equal(scopes[i].name, nearest.wanted))
            continue;
        if (!scopes[i].scope->span.source)
            return scopes[i].scope;
        dw_build_error(builder, at(name), "the scope already has `%.*s`",
                       DW_STR_ARGS(nearest.wanted));
        return NULL;
    }

    dw_build_error(builder, at(name), "expected `principal`, `action` or `resource`");
    dw_diag_help(builder->diags, "any other test goes in `when { … }`");
    for (size_t i = 0; i < DW_COUNT(scopes); i++)
        dw_nearest_offer(&nearest, scopes[i].name);
    dw_diag_suggest(builder->diags, nearest.best);
    return NULL;
}

// The grammar reads each part of a scope as an expression, of which only a few shapes are allowed.
static void build_scope(struct dw_builder *builder, const struct dw_node *node,
                        struct dw_rule *rule)
{
    bool compares = node->kind == DW_NODE_BINARY, tests_type = node->kind == DW_NODE_IS;
    const struct dw_node *name = compares || tests_type ? node->first : node;
    struct dw_scope *scope = find_scope(builder, name, rule);
    if (!scope)
        return;
    scope->span = dw_place_span(builder, at(node));

    if (compares && node->detail != DW_EQ && node->detail != DW_IN) {
        dw_build_error(builder, at(node), "a scope allows only `==`, `in` and `is`");
        dw_diag_help(builder->diags, "move this test to `when { … }` or `unless { … }`");
    } else if (tests_type && scope == &rule->action) {
        dw_build_error(builder, at(node), "a scope cannot test the action's type");
        dw_diag_help(builder->diags, "write `action == …` or `action in […]`");
    } else if (compares || tests_type) {
        if (tests_type)
            scope->type = dw_build_type(builder, at(name->next));
        if (compares || node->count == 3) {
            scope->kind = compares && node->detail == DW_EQ ? DW_SCOPE_EQ : DW_SCOPE_IN;
            build_target(builder, node->last, dw_place_text(builder, at(name)), scope);
        }
    }
}

static void build_scopes(struct dw_builder *builder, const struct dw_node *group,
                         struct dw_rule *rule)
{
    for (const struct dw_node *node = group->first; node; node = node->next)
        build_scope(builder, node, rule);
    struct dw_scope *scopes[] = { &rule->principal, &rule->action, &rule->resource };
    for (size_t i = 0; i < DW_COUNT(scopes); i++) {
        if (!scopes[i]->span.source)
            scopes[i]->span = dw_place_span(builder, at(group));
        rule->is_template |= scopes[i]->is_slot;
    }
}

void dw_build_rule(struct dw_builder *builder, const struct dw_node *node)
{
    struct dw_policy *policy = builder->policy;
    size_t leaves = policy->leaf_count, provider_calls = policy->provider_call_count;
    const struct dw_node *clauses = node->last;
    struct dw_rule rule = { .forbid = node->detail, .span = dw_place_span(builder, at(node)) };
    builder->failed = false;

    build_annotations(builder, node->first, &rule);
    build_scopes(builder, node->first->next, &rule);
    rule.clauses = DW_NEW_ARRAY(builder->arena, struct dw_clause, clauses->count);
    for (const struct dw_node *each = clauses->first; each && rule.clauses; each = each->next) {
        rule.clauses[rule.clause_count++] = (struct dw_clause){
            .unless = each->detail,
            .span = dw_place_span(builder, at(each)),
            .condition = dw_build_expr(builder, at(each->first)),
        };
    }

    if (dw_build_step(builder, at(node)) && !builder->failed) {
        policy->rules[policy->rule_count++] = rule;
    } else {
        policy->leaf_count = leaves;
        policy->provider_call_count = provider_calls;
    }
}
