#include "lang/print/lower.h"

#include "lang/policy.h"
#include "lang/types/providers.h"

struct dw_str dw_name_split(struct dw_str name, struct dw_str *base)
{
    const char *colon = name.len ? memrchr(name.data, ':', name.len) : NULL;
    size_t start = colon ? (size_t)(colon - name.data) + 1 : 0;
    *base = (struct dw_str){ name.data + start, name.len - start };
    return (struct dw_str){ name.data, colon ? start - 2 : 0 };
}

void dw_lowered_type_print(struct dw_buf *out, const struct dw_lowering *lowering,
                           struct dw_str type)
{
    if (!dw_providers_enum(lowering->policy->providers, type)) {
        dw_buf_add_str(out, type);
        return;
    }
    dw_buf_printf(out, "%.*s%s", DW_STR_ARGS(lowering->home), lowering->home.len ? "::" : "");
    for (size_t i = 0; i < type.len; i++) {
        bool separator = type.data[i] == ':';
        dw_buf_add(out, separator ? "_" : &type.data[i], 1);
        i += separator;
    }
}

// One counter numbers a rule's leaves and provider calls, in the order they are written.
static void name_hoisted(struct dw_arena *arena, struct dw_lowering *lowering,
                         const struct dw_expr *expr, size_t rule, size_t *counter)
{
    if (expr->kind == DW_EXPR_TEMPORAL)
        lowering->leaves[expr->leaf->index] = (struct dw_hoisted){
            dw_arena_printf(arena, "policy_%zu__temporal_%zu", rule, (*counter)++), rule
        };
    if (expr->kind == DW_EXPR_PROVIDER)
        lowering->providers[expr->provider->index] =
            (struct dw_hoisted){ dw_arena_printf(arena, "policy_%zu_p_%zu", rule, (*counter)++),
                                 rule };
    for (size_t i = 0; i < expr->operand_count; i++)
        name_hoisted(arena, lowering, expr->operands[i], rule, counter);
}

static bool admits(const struct dw_scope *scope, const struct dw_schema_action *action)
{
    for (size_t i = 0; i < scope->uid_count; i++) {
        if (dw_uid_equal(&scope->uids[i], &action->uid) ||
            (scope->kind == DW_SCOPE_IN &&
             dw_set_contains(action->ancestors, dw_entity(&scope->uids[i]))))
            return true;
    }
    return scope->kind == DW_SCOPE_ANY;
}

struct attributes {
    struct dw_attribute *items;
    size_t count;
};

static void add(struct dw_arena *arena, struct attributes *list, struct dw_attribute attribute)
{
    struct dw_attribute *slot = DW_PUSH(arena, list->items, list->count);
    if (slot)
        *slot = attribute;
}

static const struct dw_type *
providers_type(struct dw_arena *arena, const struct dw_lowering *lowering, struct dw_diags *diags)
{
    const struct dw_policy *policy = lowering->policy;
    struct attributes calls = { 0 };
    for (size_t i = 0; i < policy->provider_call_count; i++) {
        const struct dw_provider_call *call = policy->provider_calls[i];
        const struct dw_type *type = dw_provider_output(policy->providers, call);
        if (!type || !lowering->providers[i].name) {
            dw_diag_error(diags, call->steps[0].span,
                          "this call is not declared, so it has no type in Cedar");
            dw_diag_help(diags, "declare the provider and its methods in the `--providers` file");
            return NULL;
        }
        add(arena, &calls,
            (struct dw_attribute){ dw_str_of(lowering->providers[i].name), type, true });
    }
    return dw_type_record(arena, calls.items, calls.count);
}

static const struct dw_type *context_of(struct dw_arena *arena, const struct dw_lowering *lowering,
                                        const struct dw_schema_action *action,
                                        const struct dw_type *providers)
{
    const struct dw_policy *policy = lowering->policy;
    struct attributes context = { 0 };
    for (size_t i = 0; i < action->context->count; i++)
        add(arena, &context, action->context->attributes[i]);
    for (size_t i = 0; i < policy->leaf_count; i++) {
        struct dw_hoisted leaf = lowering->leaves[i];
        if (leaf.name && admits(&policy->rules[leaf.rule].action, action))
            add(arena, &context,
                (struct dw_attribute){ dw_str_of(leaf.name), dw_type_simple(DW_BOOL), true });
    }
    for (size_t i = 0; i < policy->provider_call_count; i++) {
        if (admits(&policy->rules[lowering->providers[i].rule].action, action)) {
            add(arena, &context, (struct dw_attribute){ DW_STR("providers"), providers, true });
            break;
        }
    }
    return dw_type_record(arena, context.items, context.count);
}

static const struct dw_lowering *out_of_memory(struct dw_diags *diags)
{
    dw_diag_error(diags, (struct dw_span){ 0 }, "out of memory");
    return NULL;
}

const struct dw_lowering *dw_lowering_new(struct dw_arena *arena, const struct dw_policy *policy,
                                          struct dw_diags *diags)
{
    const struct dw_schema *schema = policy->schema;
    struct dw_lowering *lowering = DW_NEW(arena, struct dw_lowering);
    if (!lowering)
        return out_of_memory(diags);
    *lowering = (struct dw_lowering){
        .policy = policy,
        .leaves = DW_NEW_ARRAY(arena, struct dw_hoisted, policy->leaf_count),
        .providers = DW_NEW_ARRAY(arena, struct dw_hoisted, policy->provider_call_count),
        .contexts = DW_NEW_ARRAY(arena, const struct dw_type *, schema->action_count),
    };
    for (size_t i = 0; i < policy->rule_count && !arena->failed; i++) {
        size_t counter = 0;
        for (size_t j = 0; j < policy->rules[i].clause_count; j++)
            name_hoisted(arena, lowering, policy->rules[i].clauses[j].condition, i, &counter);
    }
    if (arena->failed)
        return out_of_memory(diags);

    const struct dw_type *providers = providers_type(arena, lowering, diags);
    for (size_t i = 0; providers && i < schema->action_count; i++) {
        struct dw_str base, space = dw_name_split(schema->actions[i].uid.type, &base);
        if (i == 0 || dw_str_compare(space, lowering->home) < 0)
            lowering->home = space;
        lowering->contexts[i] = context_of(arena, lowering, &schema->actions[i], providers);
    }
    if (arena->failed)
        return out_of_memory(diags);
    return providers ? lowering : NULL;
}
