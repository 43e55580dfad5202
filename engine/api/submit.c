// One event in, one result out.
#include "base/clock.h"
#include "engine/api/internal.h"

enum { BECAUSE_MAX = 8 };

static bool export_call(struct dw_arena *arena, const struct dw_provider_request *request,
                        struct dwbox_call *call)
{
    struct dwbox_value *arguments =
        DW_NEW_ARRAY(arena, struct dwbox_value, request->argument_count);
    *call = (struct dwbox_call){
        .provider = dw_arena_copy(arena, request->provider),
        .method = request->method.len > 0 ? dw_arena_copy(arena, request->method) : NULL,
        .arguments = arguments,
        .argument_count = request->argument_count,
    };
    bool ok = !arena->failed && dw_value_export(arena, request->input, &call->input);
    for (size_t i = 0; ok && i < request->argument_count; i++)
        ok = dw_value_export(arena, request->arguments[i], &arguments[i]);
    return ok;
}

static bool ask_host(const struct dwbox_options *options, const struct dw_provider_request *request,
                     struct dw_arena *arena, struct dw_value *out, struct dw_error *err)
{
    struct dwbox_call call;
    struct dwbox_value result = { 0 };
    if (!export_call(arena, request, &call))
        return dw_fail_memory(err);
    if (!options->provide || !options->provide(options->context, &call, &result))
        return dw_fail(err, 0, "the host did not answer for the provider `%s`", call.provider);
    return dw_value_import(arena, &result, out, err);
}

// It never declines, as the authorizer would then run the program that a provider declares.
enum dw_provider_answer dw_ask_host(void *context, const struct dw_provider_request *request,
                                    struct dw_arena *arena, struct dw_value *out,
                                    struct dw_error *err)
{
    const struct dwbox_engine *engine = context;
    return ask_host(&engine->options, request, arena, out, err) ? DW_PROVIDER_ANSWERED
                                                                : DW_PROVIDER_FAILED;
}

static bool import_part(struct dwbox_engine *engine, const char *name,
                        const struct dwbox_value *part, enum dwbox_kind kind, struct dw_value *out)
{
    if (part->kind != kind && part->kind != DWBOX_NULL)
        return dw_fail(&engine->err, 0, "the event's `%s` must be %s", name,
                       kind == DWBOX_ENTITY ? "an entity" : "a record");
    return dw_value_import(&engine->scratch, part, out, &engine->err) ||
           dw_fail_wrap(&engine->err, "in the event's `%s`", name);
}

// Adds to `*record` the fields of `more` that it lacks.
static bool merge(struct dw_arena *arena, struct dw_value *record, struct dw_value more)
{
    struct dw_field *fields = DW_NEW_ARRAY(arena, struct dw_field, (size_t)record->len + more.len);
    if (!fields)
        return false;
    size_t count = 0;
    for (size_t i = 0; i < record->len; i++)
        fields[count++] = record->fields[i];
    for (size_t i = 0; i < more.len; i++) {
        if (dw_record_get(*record, more.fields[i].name).kind == DW_NULL)
            fields[count++] = more.fields[i];
    }
    *record = dw_record(fields, count);
    return true;
}

static bool stamp(struct dwbox_engine *engine, int64_t given, int64_t *out)
{
    int64_t time = given ? given : dw_clock_wall();
    if (time < 0 || engine->last_time == INT64_MAX)
        return dw_fail(&engine->err, 0, "the event's time is out of range");
    *out = time > engine->last_time ? time : engine->last_time + 1;
    return true;
}

static bool import_event(struct dwbox_engine *engine, const struct dwbox_event *given,
                         struct dw_event *event)
{
    *event = (struct dw_event){
        .id = given->id,
        .kind = dw_str_of(given->kind ? given->kind : "request"),
        .entities = engine->policy->entities,
    };
    struct dw_value action;
    if (!import_part(engine, "action", &given->action, DWBOX_ENTITY, &action) ||
        !import_part(engine, "principal", &given->principal, DWBOX_ENTITY, &event->principal) ||
        !import_part(engine, "resource", &given->resource, DWBOX_ENTITY, &event->resource) ||
        !import_part(engine, "context", &given->context, DWBOX_RECORD, &event->context) ||
        !import_part(engine, "logged", &given->logged, DWBOX_RECORD, &event->logged) ||
        !stamp(engine, given->time, &event->time))
        return false;
    if (action.kind == DW_NULL)
        return dw_fail(&engine->err, 0, "the event has no action");
    event->action = *action.uid;
    event->context.kind = DW_RECORD;
    struct dw_field callers[] = {
        { DW_STR("callerPrincipal"), event->principal },
        { DW_STR("callerResource"), event->resource },
    };
    return (merge(&engine->scratch, &event->logged, dw_record(callers, DW_COUNT(callers))) &&
            merge(&engine->scratch, &event->logged, event->context)) ||
           dw_fail_memory(&engine->err);
}

static const char *name_of(struct dwbox_engine *engine, size_t rule)
{
    const struct dw_policy *rules = engine->policy->rules;
    if (rule < rules->rule_count && rules->rules[rule].id.len > 0)
        return dw_arena_copy(&engine->scratch, rules->rules[rule].id);
    return dw_arena_printf(&engine->scratch, "policy_%zu", rule);
}

static bool export_decision(struct dwbox_engine *engine, const struct dw_event *event,
                            const struct dw_decision *decision, struct dwbox_result *result)
{
    struct dw_arena *arena = &engine->scratch;
    bool allowed =
        decision->allowed && (decision->error_count == 0 || engine->options.skip_erring_rules);
    const size_t *rules = allowed ? decision->permits : decision->forbids;
    size_t rule_count = allowed ? decision->permit_count : decision->forbid_count;
    const char **names = DW_NEW_ARRAY(arena, const char *, rule_count);
    const char **errors = DW_NEW_ARRAY(arena, const char *, decision->error_count);
    uint64_t *because = DW_NEW_ARRAY(arena, uint64_t, BECAUSE_MAX);
    if (!names || !errors || !because)
        return false;
    for (size_t i = 0; i < rule_count; i++)
        names[i] = name_of(engine, rules[i]);
    for (size_t i = 0; i < decision->error_count; i++) {
        const char *name = name_of(engine, decision->errors[i].rule);
        if (name)
            errors[i] = dw_arena_printf(arena, "%s: %s", name, decision->errors[i].message);
    }
    if (arena->failed)
        return false;
    *result = (struct dwbox_result){
        true, allowed, names, rule_count, errors, decision->error_count, because, 0,
    };
    if (!allowed && rule_count > 0)
        result->because_count = dw_engine_witnesses(dw_authorizer_engine(engine->authorizer), event,
                                                    rules[0], because, BECAUSE_MAX);
    return true;
}

static bool submit(struct dwbox_engine *engine, const struct dwbox_event *given,
                   struct dwbox_result *result)
{
    struct dw_event event;
    if (!import_event(engine, given, &event))
        return false;
    struct dw_response response;
    errno = 0; // The authorizer words a failed allocation like any other failure.
    dw_authorizer_submit(engine->authorizer, &event, &response);
    if (response.outcome != DW_OUTCOME_REJECTED)
        engine->last_time = event.time;
    bool decided = response.outcome == DW_OUTCOME_DECIDED;
    if (errno == ENOMEM && (response.failure || (decided && response.decision.error_count > 0)))
        return dw_fail_memory(&engine->err);
    if (response.failure)
        return dw_fail(&engine->err, 0, "%s", response.failure);
    return !decided || export_decision(engine, &event, &response.decision, result) ||
           dw_fail_memory(&engine->err);
}

enum dwbox_status dwbox_submit(struct dwbox_engine *engine, const struct dwbox_event *event,
                               struct dwbox_result *result)
{
    *result = (struct dwbox_result){ 0 };
    dw_arena_reset(&engine->scratch);
    return submit(engine, event, result) ? DWBOX_OK : dw_status_of_failure(engine);
}
