// Binds a parsed policy to its schemas, and gives each predicate the pins of its event.
#include "lang/types/checker.h"
#include "lang/types/conform.h"

static bool pin_predicate(struct dw_policy *policy, struct dw_cond *predicate)
{
    const struct dw_event_kind *kind = dw_event_schema_kind(policy->events, predicate->event_kind);
    size_t written = 0;
    while (written < predicate->argument_count && !predicate->arguments[written].pinned)
        written++;
    predicate->argument_count = written;
    if (!kind || kind->pin_count == 0)
        return true;

    struct dw_argument *arguments =
        DW_NEW_ARRAY(&policy->arena, struct dw_argument, written + kind->pin_count);
    struct dw_term *terms = DW_NEW_ARRAY(&policy->arena, struct dw_term, kind->pin_count);
    if (!arguments || !terms)
        return false;
    for (size_t i = 0; i < written; i++)
        arguments[i] = predicate->arguments[i];
    for (size_t i = 0; i < kind->pin_count; i++) {
        const struct dw_pin *pin = &kind->pins[i];
        terms[i] = (struct dw_term){
            .kind = DW_TERM_PATH, .span = predicate->span, .root = pin->root, .path = pin->path
        };
        arguments[written + i] = (struct dw_argument){
            .field = pin->field, .span = predicate->span, .term = &terms[i], .pinned = true
        };
    }
    predicate->arguments = arguments;
    predicate->argument_count += kind->pin_count;
    return true;
}

static bool pin_cond(struct dw_policy *policy, struct dw_cond *cond);

static bool pin_term(struct dw_policy *policy, struct dw_term *term)
{
    for (size_t i = 0; i < term->operand_count; i++) {
        if (!pin_term(policy, term->operands[i]))
            return false;
    }
    return !term->body || pin_cond(policy, term->body);
}

static bool pin_cond(struct dw_policy *policy, struct dw_cond *cond)
{
    if (cond->kind == DW_COND_PREDICATE)
        return pin_predicate(policy, cond);
    if (cond->kind == DW_COND_COMPARE)
        return pin_term(policy, cond->left) && pin_term(policy, cond->right);
    for (size_t i = 0; i < cond->operand_count; i++) {
        if (!pin_cond(policy, cond->operands[i]))
            return false;
    }
    return true;
}

static bool is_request_path(const struct dw_expr *expr)
{
    while (expr->kind == DW_EXPR_ATTR)
        expr = expr->operands[0];
    return expr->kind == DW_EXPR_VARIABLE && expr->variable != DW_VAR_ACTION;
}

// Providers run before Cedar does, so their arguments cannot be computed.
static bool is_provider_argument(const struct dw_expr *expr)
{
    switch (expr->kind) {
    case DW_EXPR_LITERAL:
        return expr->value.kind != DW_ENTITY;
    case DW_EXPR_NEGATE:
        return expr->operands[0]->kind == DW_EXPR_LITERAL &&
               expr->operands[0]->value.kind == DW_LONG;
    case DW_EXPR_CALL:
        return expr->function == DW_FN_DECIMAL && expr->operand_count == 1 &&
               expr->operands[0]->kind == DW_EXPR_LITERAL;
    case DW_EXPR_SET:
        for (size_t i = 0; i < expr->operand_count; i++) {
            if (!is_provider_argument(expr->operands[i]))
                return false;
        }
        return true;
    default:
        return is_request_path(expr);
    }
}

static void check_provider_arguments(const struct dw_provider_call *call, struct dw_diags *diags)
{
    for (const struct dw_provider_step *step = call->steps; step < call->steps + call->step_count;
         step++) {
        for (size_t i = 0; i < step->argument_count; i++) {
            if (is_provider_argument(step->arguments[i]))
                continue;
            dw_diag_error(diags, step->arguments[i]->span, "a provider cannot take this argument");
            dw_diag_help(diags, "it takes literals, paths such as `context.input.name`, and lists "
                                "of those");
        }
    }
}

static void check_reserved(const struct dw_policy *policy, struct dw_diags *diags)
{
    for (size_t i = 0; i < policy->schema->action_count; i++) {
        const struct dw_schema_action *action = &policy->schema->actions[i];
        for (size_t j = 0; j < action->context->count; j++) {
            struct dw_str name = action->context->attributes[j].name;
            bool needed =
                dw_str_is(name, "providers") ? policy->provider_call_count : policy->leaf_count;
            if (needed && dw_is_reserved_attribute(name))
                dw_diag_error(diags, (struct dw_span){ 0 },
                              "the context of \"%.*s\" declares `%.*s`, which is a reserved name",
                              DW_STR_ARGS(action->uid.id), DW_STR_ARGS(name));
        }
    }
}

// Lowered to Cedar, the enum `A::B` is called `A_B`.
static bool lowers_alike(struct dw_str a, struct dw_str b)
{
    size_t i = 0, j = 0;
    while (i < a.len && j < b.len &&
           (a.data[i] == ':' ? '_' : a.data[i]) == (b.data[j] == ':' ? '_' : b.data[j])) {
        i += a.data[i] == ':' ? 2 : 1;
        j += b.data[j] == ':' ? 2 : 1;
    }
    return i == a.len && j == b.len;
}

static void check_enum_names(const struct dw_policy *policy, struct dw_diags *diags)
{
    const struct dw_schema *schema = policy->schema;
    const struct dw_providers *providers = policy->providers;
    for (size_t i = 0; i < providers->enum_count; i++) {
        struct dw_str name = providers->enums[i].name;
        const struct dw_entity_type *rival = dw_schema_entity_type(schema, name);
        for (size_t j = 0; !rival && j < schema->entity_type_count; j++) {
            if (lowers_alike(name, dw_base_name(schema->entity_types[j].name)))
                rival = &schema->entity_types[j];
        }
        for (size_t j = 0; !rival && j < i; j++) {
            if (lowers_alike(name, providers->enums[j].name))
                rival = &providers->enums[j];
        }
        if (rival && dw_policy_uses_enum(policy, &providers->enums[i]))
            dw_diag_error(diags, ((struct dw_span){ providers->source, 0, 0 }),
                          "the providers' enum `%.*s` clashes with the entity type `%.*s`",
                          DW_STR_ARGS(name), DW_STR_ARGS(rival->name));
    }
}

bool dw_policy_lower(struct dw_policy *policy, const struct dw_schema *schema,
                     const struct dw_event_schema *events, const struct dw_providers *providers,
                     struct dw_diags *diags)
{
    size_t errors = diags->errors;
    policy->schema = schema;
    policy->providers = providers;
    policy->events = events ? events : dw_event_schema_default(&policy->arena, diags);
    if (!policy->events)
        return false;
    for (size_t i = 0; i < policy->leaf_count; i++) {
        if (!pin_cond(policy, policy->leaves[i]->cond))
            return dw_reject_memory(diags);
    }
    for (size_t i = 0; i < policy->provider_call_count; i++)
        check_provider_arguments(policy->provider_calls[i], diags);
    if (schema)
        check_reserved(policy, diags);
    if (schema && providers)
        check_enum_names(policy, diags);
    return diags->errors == errors;
}
