// Making, reloading, saving and restoring an engine.
#include <endian.h>

#include "base/clock.h"
#include "base/hash.h"
#include "engine/api/internal.h"

// Follows the engine's own bytes in a saved state.
struct trailer {
    uint64_t last_time;
    uint64_t checksum; // Of the bytes and the time: a flipped bit could make a rule forget.
};

// Puts `policy` in force with what it can use of `state`, which may be NULL.
static enum dwbox_status install(struct dwbox_engine *engine, struct dwbox_policy *policy,
                                 const struct dw_str *state)
{
    struct dw_authorizer_options options = {
        .engine = { .ticks_per_second = DW_SECOND, .state_limit = engine->options.state_limit },
        .provide = dw_ask_host,
        .context = engine,
    };
    struct dw_authorizer *authorizer = dw_authorizer_new(policy->rules, &options, &engine->err);
    if (!authorizer)
        return dw_status_of_failure(engine);
    if (state && !dw_engine_adopt(dw_authorizer_engine(authorizer), *state, &engine->err)) {
        dw_authorizer_free(authorizer);
        return dw_status_of_failure(engine);
    }
    policy->holders++;
    dw_authorizer_free(engine->authorizer);
    dwbox_policy_free(engine->policy);
    engine->authorizer = authorizer;
    engine->policy = policy;
    return DWBOX_OK;
}

enum dwbox_status dwbox_engine_new(struct dwbox_policy *policy, const struct dwbox_options *options,
                                   struct dwbox_engine **engine)
{
    *engine = calloc(1, sizeof **engine);
    if (!*engine)
        return DWBOX_NO_MEMORY;
    if (options)
        (*engine)->options = *options;
    enum dwbox_status status = install(*engine, policy, NULL);
    if (status != DWBOX_OK)
        dwbox_engine_free(dw_steal(engine));
    return status;
}

void dwbox_engine_free(struct dwbox_engine *engine)
{
    if (!engine)
        return;
    dw_authorizer_free(engine->authorizer);
    dwbox_policy_free(engine->policy);
    dw_arena_free(&engine->scratch);
    free(engine);
}

const char *dwbox_message(const struct dwbox_engine *engine)
{
    return engine->err.message;
}

static enum dwbox_status no_memory(struct dwbox_engine *engine)
{
    dw_fail_memory(&engine->err);
    return DWBOX_NO_MEMORY;
}

enum dwbox_status dwbox_reload(struct dwbox_engine *engine, struct dwbox_policy *policy)
{
    dw_autobuf struct dw_buf bytes = { 0 };
    dw_engine_snapshot(dw_authorizer_engine(engine->authorizer), &bytes);
    struct dw_str state = dw_buf_str(&bytes);
    return bytes.failed ? no_memory(engine) : install(engine, policy, &state);
}

enum dwbox_status dwbox_save(struct dwbox_engine *engine, void **bytes, size_t *size)
{
    *bytes = NULL;
    *size = 0;
    dw_autobuf struct dw_buf state = { 0 };
    dw_engine_snapshot(dw_authorizer_engine(engine->authorizer), &state);
    uint64_t time = (uint64_t)engine->last_time;
    struct trailer trailer = { htole64(time), htole64(dw_hash(dw_buf_str(&state), time)) };
    dw_buf_add(&state, &trailer, sizeof trailer);
    if (state.failed)
        return no_memory(engine);
    *size = state.len;
    *bytes = dw_steal(&state.data);
    return DWBOX_OK;
}

enum dwbox_status dwbox_restore(struct dwbox_engine *engine, const void *bytes, size_t size)
{
    struct trailer trailer = { 0 };
    struct dw_str rest = { bytes, size }, state = { 0 };
    bool whole = size >= sizeof trailer && dw_str_take(&rest, size - sizeof trailer, &state);
    if (whole)
        memcpy(&trailer, rest.data, sizeof trailer);
    uint64_t time = le64toh(trailer.last_time);
    if (!whole || le64toh(trailer.checksum) != dw_hash(state, time)) {
        dw_error_set(&engine->err, 0, "the saved state is damaged");
        return DWBOX_INVALID;
    }
    enum dwbox_status status = install(engine, engine->policy, &state);
    if (status == DWBOX_OK)
        engine->last_time = (int64_t)time;
    return status;
}
