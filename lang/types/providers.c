#include "lang/types/providers.h"

#include "lang/policy.h"
#include "lang/types/conform.h"

const struct dw_provider *dw_providers_find(const struct dw_providers *providers,
                                            struct dw_str name)
{
    for (size_t i = 0; providers && i < providers->count; i++) {
        if (dw_str_equal(providers->items[i].function.name, name))
            return &providers->items[i];
    }
    return NULL;
}

const struct dw_provider_function *dw_provider_method(const struct dw_provider *provider,
                                                      struct dw_str name)
{
    for (size_t i = 0; i < provider->method_count; i++) {
        if (dw_str_equal(provider->methods[i].name, name))
            return &provider->methods[i];
    }
    return NULL;
}

const struct dw_entity_type *dw_providers_enum(const struct dw_providers *providers,
                                               struct dw_str name)
{
    for (size_t i = 0; providers && i < providers->enum_count; i++) {
        if (dw_str_equal(providers->enums[i].name, name))
            return &providers->enums[i];
    }
    return NULL;
}

const struct dw_type *dw_provider_output(const struct dw_providers *providers,
                                         const struct dw_provider_call *call)
{
    const struct dw_provider *provider = dw_providers_find(providers, call->steps[0].name);
    const struct dw_provider_function *last = provider ? &provider->function : NULL;
    for (size_t i = 1; last && i < call->step_count; i++)
        last = dw_provider_method(provider, call->steps[i].name);
    return last ? last->output : NULL;
}

static bool mentions(const struct dw_type *type, const struct dw_entity_type *wanted)
{
    for (size_t i = 0; type->kind == DW_RECORD && i < type->count; i++) {
        if (mentions(type->attributes[i].type, wanted))
            return true;
    }
    return type->kind == DW_SET ? mentions(type->element, wanted) : type == &wanted->type;
}

static bool function_mentions(const struct dw_provider_function *function,
                              const struct dw_entity_type *wanted)
{
    for (size_t i = 0; i < function->argument_count; i++) {
        if (mentions(function->arguments[i], wanted))
            return true;
    }
    return mentions(function->output, wanted);
}

bool dw_policy_uses_enum(const struct dw_policy *policy, const struct dw_entity_type *type)
{
    for (size_t i = 0; i < policy->provider_call_count; i++) {
        const struct dw_provider_call *call = policy->provider_calls[i];
        const struct dw_provider *provider =
            dw_providers_find(policy->providers, call->steps[0].name);
        for (size_t step = 0; provider && step < call->step_count; step++) {
            const struct dw_provider_function *function =
                step ? dw_provider_method(provider, call->steps[step].name) : &provider->function;
            if (function && function_mentions(function, type))
                return true;
        }
    }
    return false;
}

// Leaves alone what does not fit the type, for the check to report. False if memory runs out.
static bool name_enums(struct dw_arena *arena, const struct dw_type *type, struct dw_value *value)
{
    if (type->kind == DW_ENTITY && value->kind == DW_STRING) {
        struct dw_uid *uid = DW_NEW(arena, struct dw_uid);
        if (!uid)
            return false;
        *uid = (struct dw_uid){ type->entities[0]->name, dw_value_str(*value) };
        *value = dw_entity(uid);
    } else if (type->kind == DW_SET && value->kind == DW_SET) {
        struct dw_value *items = DW_NEW_ARRAY(arena, struct dw_value, value->len);
        for (size_t i = 0; i < value->len; i++) {
            if (!items)
                return false;
            items[i] = value->items[i];
            if (!name_enums(arena, type->element, &items[i]))
                return false;
        }
        *value = dw_set(items, value->len);
    } else if (type->kind == DW_RECORD && value->kind == DW_RECORD) {
        struct dw_field *fields = DW_NEW_ARRAY(arena, struct dw_field, value->len);
        for (size_t i = 0; i < value->len; i++) {
            if (!fields)
                return false;
            fields[i] = value->fields[i];
            const struct dw_attribute *attribute = dw_type_attribute(type, fields[i].name);
            if (attribute && !name_enums(arena, attribute->type, &fields[i].value))
                return false;
        }
        value->fields = fields;
    }
    return true;
}

bool dw_provider_result(struct dw_arena *arena, const struct dw_type *type,
                        struct dw_value returned, struct dw_value *out, struct dw_error *err)
{
    *out = returned;
    if (!name_enums(arena, type, out))
        return dw_fail_memory(err);
    return dw_conform_value(type, *out, "result", err) ||
           dw_fail_wrap(err, "nonconforming provider output");
}
