#include "engine/provider/calls.h"

#include "engine/provider/process.h"
#include "engine/provider/wire.h"
#include "lang/data/entities.h"
#include "lang/policy.h"
#include "lang/types/providers.h"

struct dw_provider_calls {
    const struct dw_policy *policy;
    struct dw_authorizer_options options;
    struct dw_arena arena, scratch;
    struct dw_process *processes; // By provider.
    size_t process_count;
    struct dw_value *results;
    struct dw_buf question, reply;
};

// A program runs in the folder of the file that declares it.
static const char *directory_of(struct dw_arena *arena, const struct dw_providers *providers)
{
    const char *name = providers->source ? providers->source->name : "";
    const char *slash = strrchr(name, '/');
    return slash ? dw_arena_copy(arena, (struct dw_str){ name, (size_t)(slash - name) + 1 }) : ".";
}

struct dw_provider_calls *dw_provider_calls_new(const struct dw_policy *policy,
                                                const struct dw_authorizer_options *options,
                                                struct dw_error *err)
{
    struct dw_provider_calls *calls = calloc(1, sizeof(*calls));
    if (calls) {
        const struct dw_providers *providers = policy->providers;
        size_t count = providers ? providers->count : 0;
        const char *directory = count ? directory_of(&calls->arena, providers) : NULL;
        calls->policy = policy;
        calls->options = *options;
        calls->results = DW_NEW_ARRAY(&calls->arena, struct dw_value, policy->provider_call_count);
        calls->processes = DW_NEW_ARRAY(&calls->arena, struct dw_process, count);
        for (size_t i = 0; calls->processes && i < count; i++) {
            calls->processes[calls->process_count++] =
                (struct dw_process){ .command = providers->items[i].command,
                                     .directory = directory,
                                     .timeout_ms = providers->items[i].timeout_ms };
        }
    }
    if (!calls || calls->arena.failed) {
        dw_provider_calls_free(dw_steal(&calls));
        (void)dw_fail_memory(err);
    }
    return calls;
}

void dw_provider_calls_free(struct dw_provider_calls *calls)
{
    if (!calls)
        return;
    for (size_t i = 0; i < calls->process_count; i++)
        dw_process_stop(&calls->processes[i]);
    dw_buf_free(&calls->question);
    dw_buf_free(&calls->reply);
    dw_arena_free(&calls->scratch);
    dw_arena_free(&calls->arena);
    free(calls);
}

// Lowering leaves only paths, literals, decimals and lists of them. What is absent is null.
static struct dw_value resolve(struct dw_arena *arena, const struct dw_expr *expr,
                               const struct dw_event *event)
{
    struct dw_value value = { 0 };
    if (expr->kind == DW_EXPR_LITERAL)
        return expr->value;
    if (expr->kind == DW_EXPR_VARIABLE) {
        const struct dw_value variables[] = { event->principal, dw_entity(&event->action),
                                              event->resource, event->context };
        return variables[expr->variable];
    }
    struct dw_value *operands = DW_NEW_ARRAY(arena, struct dw_value, expr->operand_count + 1);
    if (!operands)
        return value;
    for (size_t i = 0; i < expr->operand_count; i++)
        operands[i] = resolve(arena, expr->operands[i], event);
    if (expr->kind == DW_EXPR_SET)
        return dw_set(operands, expr->operand_count);
    if (expr->kind == DW_EXPR_NEGATE && operands->kind == DW_LONG && operands->number != INT64_MIN)
        return dw_long(-operands->number);
    if (expr->kind == DW_EXPR_CALL && operands->kind == DW_STRING &&
        dw_extension_parse(DW_DECIMAL, dw_value_str(*operands), NULL, &value))
        return value;
    if (expr->kind != DW_EXPR_ATTR)
        return (struct dw_value){ 0 };
    const struct dw_entity_data *entity =
        operands->kind == DW_ENTITY ? dw_entities_find(event->entities, operands->uid) : NULL;
    return dw_record_get(entity ? entity->attributes : *operands, expr->name);
}

static bool ask(struct dw_provider_calls *calls, const struct dw_provider *provider,
                const struct dw_provider_request *request, const struct dw_type *type,
                struct dw_value *out, struct dw_error *err)
{
    const struct dw_authorizer_options *options = &calls->options;
    dw_error_set(err, 0, "the host's callback failed");
    enum dw_provider_answer answer =
        options->provide ? options->provide(options->context, request, &calls->scratch, out, err)
                         : DW_PROVIDER_DECLINED;
    if (answer != DW_PROVIDER_DECLINED)
        return answer == DW_PROVIDER_ANSWERED;
    if (provider->kind != DW_PROVIDER_PROGRAM) {
        return dw_fail(err, 0,
                       "%s; answer it from a C callback, or declare an external program: "
                       "\"implementation\": {\"kind\": \"program\", \"command\": […]}",
                       provider->kind == DW_PROVIDER_RHAI ? "Rhai scripts are not run"
                                                          : "it has no implementation");
    }
    struct dw_process *process = &calls->processes[provider - calls->policy->providers->items];
    dw_buf_clear(&calls->question);
    if (dw_wire_write(&calls->question, request, err) &&
        dw_process_ask(process, dw_buf_str(&calls->question), &calls->reply, err) &&
        dw_wire_read(&calls->scratch, dw_buf_str(&calls->reply), type, out, err))
        return true;
    dw_process_stop(process);
    return false;
}

static bool make_call(struct dw_provider_calls *calls, const struct dw_provider_call *call,
                      const struct dw_event *event, struct dw_value *out, struct dw_error *err)
{
    struct dw_str name = call->steps[0].name;
    const struct dw_provider *provider = dw_providers_find(calls->policy->providers, name);
    if (!provider)
        return dw_fail(err, 0, "it is not declared");
    *out = (struct dw_value){ 0 };
    for (size_t i = 0; i < call->step_count; i++) {
        const struct dw_provider_step *step = &call->steps[i];
        const struct dw_provider_function *function =
            i == 0 ? &provider->function : dw_provider_method(provider, step->name);
        if (!function)
            return dw_fail(err, 0, "it has no method `%.*s`", DW_STR_ARGS(step->name));
        struct dw_value *arguments =
            DW_NEW_ARRAY(&calls->scratch, struct dw_value, step->argument_count);
        for (size_t j = 0; arguments && j < step->argument_count; j++)
            arguments[j] = resolve(&calls->scratch, step->arguments[j], event);
        if (calls->scratch.failed)
            return dw_fail_memory(err);
        struct dw_provider_request request = { name, i == 0 ? DW_STR("") : step->name, *out,
                                               arguments, step->argument_count };
        if (!ask(calls, provider, &request, function->output, out, err))
            return false;
    }
    return true;
}

const struct dw_value *dw_provider_calls_run(struct dw_provider_calls *calls,
                                             const struct dw_event *event, struct dw_error *err)
{
    const struct dw_policy *policy = calls->policy;
    dw_arena_reset(&calls->scratch);
    for (size_t i = 0; i < policy->provider_call_count; i++) {
        const struct dw_provider_call *call = policy->provider_calls[i];
        if (!make_call(calls, call, event, &calls->results[i], err)) {
            dw_error_wrap(err, "provider `%.*s`", DW_STR_ARGS(call->steps[0].name));
            return NULL;
        }
    }
    for (size_t i = 0; i < policy->provider_call_count; i++) {
        const struct dw_type *type =
            dw_provider_output(policy->providers, policy->provider_calls[i]);
        if (!dw_provider_result(&calls->scratch, type, calls->results[i], &calls->results[i], err))
            return NULL;
    }
    return calls->results;
}
