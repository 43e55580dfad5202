// The typing of calls to information providers.
#include "lang/types/checker.h"

// An argument's path needs no guard: what is absent is passed as null.
static const struct dw_type *path_type(struct dw_checker *checker, const struct dw_expr *expr)
{
    if (expr->kind != DW_EXPR_ATTR)
        return dw_check_expr(checker, expr, &(const struct dw_guard *){ NULL });
    const struct dw_expr *object = expr->operands[0];
    const struct dw_type *owner = path_type(checker, object);
    if (!owner)
        return NULL;
    const struct dw_attribute *attribute = dw_type_attribute(
        object->kind == DW_EXPR_VARIABLE ? dw_check_shape(owner) : owner, expr->name);
    if (attribute)
        return attribute->type;
    const char *written = dw_arena_copy(&checker->scratch, dw_span_text(object->span));
    dw_check_report_attribute(checker, expr->span, written ? written : "…", owner, expr->name);
    return NULL;
}

// Entity types go by name, since a provider's file may refer to an enum of the action schema.
static bool matches(const struct dw_type *declared, const struct dw_type *type)
{
    if (declared->kind != type->kind || declared->count != type->count)
        return false;
    if (declared->kind == DW_SET)
        return matches(declared->element, type->element);
    if (declared->kind == DW_ENTITY)
        return dw_str_equal(declared->entities[0]->name, type->entities[0]->name);
    for (size_t i = 0; i < declared->count; i++) {
        if (!dw_str_equal(declared->attributes[i].name, type->attributes[i].name) ||
            !matches(declared->attributes[i].type, type->attributes[i].type))
            return false;
    }
    return true;
}

static void check_enums(struct dw_checker *checker, const struct dw_type *type, struct dw_span span)
{
    if (type->kind == DW_SET)
        check_enums(checker, type->element, span);
    for (size_t i = 0; type->kind == DW_RECORD && i < type->count; i++)
        check_enums(checker, type->attributes[i].type, span);
    const struct dw_entity_type *entity =
        type->kind == DW_ENTITY ? dw_check_entity_type(checker, type->entities[0]->name, span)
                                : NULL;
    if (entity && (entity->ids.kind == DW_NULL || entity->is_action))
        dw_check_report(checker, span, "a provider cannot take a `%.*s`, which is not an enum",
                        DW_STR_ARGS(entity->name));
}

static void check_argument(struct dw_checker *checker, const struct dw_provider_function *function,
                           const struct dw_type *declared, const struct dw_expr *argument)
{
    if (argument->kind == DW_EXPR_SET && declared->kind == DW_SET) {
        for (size_t i = 0; i < argument->operand_count; i++)
            check_argument(checker, function, declared->element, argument->operands[i]);
        return;
    }
    const struct dw_type *type = path_type(checker, argument);
    if (type && !matches(declared, type))
        dw_check_report(checker, argument->span, "`%.*s` needs a %s here, but this is of type %s",
                        DW_STR_ARGS(function->name), dw_check_show_type(checker, declared),
                        dw_check_show_type(checker, type));
}

static void check_step(struct dw_checker *checker, const struct dw_provider_function *function,
                       const struct dw_provider_step *step)
{
    if (step->argument_count != function->argument_count) {
        dw_check_report(checker, step->span, "`%.*s` takes %zu argument%s, but is given %zu",
                        DW_STR_ARGS(step->name), function->argument_count,
                        function->argument_count == 1 ? "" : "s", step->argument_count);
        return;
    }
    for (size_t i = 0; i < step->argument_count; i++) {
        check_enums(checker, function->arguments[i], step->span);
        check_argument(checker, function, function->arguments[i], step->arguments[i]);
    }
}

static void report_provider(struct dw_checker *checker, const struct dw_provider_step *step)
{
    const struct dw_providers *providers = checker->policy->providers;
    if (!dw_check_report(checker, step->span, "provider `%.*s` is not declared",
                         DW_STR_ARGS(step->name)))
        return;
    struct dw_nearest nearest = { .wanted = step->name };
    for (size_t i = 0; providers && i < providers->count; i++)
        dw_nearest_offer(&nearest, providers->items[i].function.name);
    dw_diag_suggest(checker->diags, nearest.best);
}

static void report_method(struct dw_checker *checker, const struct dw_provider *provider,
                          const struct dw_provider_step *step)
{
    if (!dw_check_report(checker, step->span, "provider `%.*s` has no method `%.*s`",
                         DW_STR_ARGS(provider->function.name), DW_STR_ARGS(step->name)))
        return;
    struct dw_nearest nearest = { .wanted = step->name };
    for (size_t i = 0; i < provider->method_count; i++)
        dw_nearest_offer(&nearest, provider->methods[i].name);
    dw_diag_suggest(checker->diags, nearest.best);
}

void dw_check_provider_call(struct dw_checker *checker, const struct dw_provider_call *call)
{
    const struct dw_provider *provider =
        dw_providers_find(checker->policy->providers, call->steps[0].name);
    if (!provider) {
        report_provider(checker, &call->steps[0]);
        return;
    }
    check_step(checker, &provider->function, &call->steps[0]);
    const struct dw_type *fed = provider->function.output;
    for (size_t i = 1; i < call->step_count; i++) {
        const struct dw_provider_step *step = &call->steps[i];
        const struct dw_provider_function *method = dw_provider_method(provider, step->name);
        if (!method) {
            report_method(checker, provider, step);
            return;
        }
        if (method->input && !matches(method->input, fed))
            dw_check_report(checker, step->span, "`%.*s` is a method of %s, but is called on %s",
                            DW_STR_ARGS(step->name), dw_check_show_type(checker, method->input),
                            dw_check_show_type(checker, fed));
        check_step(checker, method, step);
        fed = method->output;
    }
}
