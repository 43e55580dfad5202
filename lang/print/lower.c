#include "lang/print/lower.h"

#include "lang/policy.h"
#include "lang/types/providers.h"
#include "lang/types/scan.h"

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

static struct dw_str lowered_name(struct dw_arena *arena, const struct dw_lowering *lowering,
                                  struct dw_str type)
{
    dw_autobuf struct dw_buf text = { 0 };
    dw_lowered_type_print(&text, lowering, type);
    const char *name = dw_arena_copy(arena, dw_buf_str(&text));
    arena->failed |= text.failed;
    return dw_str_of(name ? name : "");
}

// A provider's type, with its enums under their new names.
static const struct dw_type *
lowered_type(struct dw_arena *arena, const struct dw_lowering *lowering, const struct dw_type *type)
{
    if (type->kind == DW_SET)
        return dw_type_set(arena, lowered_type(arena, lowering, type->element));
    if (type->kind == DW_ENTITY) {
        struct dw_entity_type *renamed = DW_NEW(arena, struct dw_entity_type);
        if (!renamed)
            return NULL;
        renamed->name = lowered_name(arena, lowering, type->entities[0]->name);
        dw_entity_type_init(renamed);
        return &renamed->type;
    }
    if (type->kind != DW_RECORD)
        return type;
    struct attributes copy = { 0 };
    for (size_t i = 0; i < type->count; i++) {
        struct dw_attribute attribute = type->attributes[i];
        attribute.type = lowered_type(arena, lowering, attribute.type);
        add(arena, &copy, attribute);
    }
    return dw_type_record(arena, copy.items, copy.count);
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
            (struct dw_attribute){ dw_str_of(lowering->providers[i].name),
                                   lowered_type(arena, lowering, type), true });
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

static int compare_entity_types(const void *left, const void *right)
{
    const struct dw_entity_type *a = left, *b = right;
    return dw_str_compare(a->name, b->name);
}

static void add_enums(struct dw_arena *arena, struct dw_lowering *lowering)
{
    const struct dw_providers *providers = lowering->policy->providers;
    struct dw_schema *schema = &lowering->schema;
    if (!providers || providers->enum_count == 0)
        return;
    struct dw_entity_type *types = DW_NEW_ARRAY(arena, struct dw_entity_type,
                                                schema->entity_type_count + providers->enum_count);
    if (!types)
        return;
    for (size_t i = 0; i < schema->entity_type_count; i++)
        types[i] = schema->entity_types[i];
    for (size_t i = 0; i < providers->enum_count; i++) {
        if (!dw_policy_uses_enum(lowering->policy, &providers->enums[i]))
            continue;
        struct dw_entity_type *type = &types[schema->entity_type_count++];
        *type = providers->enums[i];
        type->name = lowered_name(arena, lowering, type->name);
    }
    qsort(types, schema->entity_type_count, sizeof *types, compare_entity_types);
    schema->entity_types = types;
}

static struct dw_str first_namespace(const struct dw_schema *schema)
{
    struct dw_str first = DW_STR("");
    for (size_t i = 0; i < schema->action_count; i++) {
        struct dw_str space = dw_namespace_of(schema->actions[i].uid.type);
        if (i == 0 || dw_str_compare(space, first) < 0)
            first = space;
    }
    return first;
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
        .home = first_namespace(schema),
        .schema = *schema,
    };
    lowering->schema.actions = DW_NEW_ARRAY(arena, struct dw_schema_action, schema->action_count);
    for (size_t i = 0; i < policy->rule_count && !arena->failed; i++) {
        size_t counter = 0;
        for (size_t j = 0; j < policy->rules[i].clause_count; j++)
            name_hoisted(arena, lowering, policy->rules[i].clauses[j].condition, i, &counter);
    }
    if (arena->failed)
        return out_of_memory(diags);

    const struct dw_type *providers = providers_type(arena, lowering, diags);
    for (size_t i = 0; providers && i < schema->action_count; i++) {
        struct dw_schema_action *action = &lowering->schema.actions[i];
        *action = schema->actions[i];
        action->context = context_of(arena, lowering, action, providers);
    }
    add_enums(arena, lowering);
    if (arena->failed)
        return out_of_memory(diags);
    return providers ? lowering : NULL;
}
