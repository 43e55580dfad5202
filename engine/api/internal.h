// engine/api/internal.h: what the library's own files share.
#pragma once

#include <stdatomic.h>

#include "base/error.h"
#include "engine/api/dwbox.h"
#include "engine/authorizer.h"
#include "lang/policy.h"

struct dwbox_policy {
    atomic_size_t holders;
    struct dw_arena arena; // The schemas, the entities and their texts.
    struct dw_policy *rules;
    const struct dw_entities *entities;
};

struct dwbox_engine {
    struct dwbox_options options;
    struct dwbox_policy *policy;
    struct dw_authorizer *authorizer;
    int64_t last_time;
    struct dw_arena scratch; // The last event and its result.
    struct dw_error err;
};

// The status for the failure in `engine->err`.
static inline enum dwbox_status dw_status_of_failure(const struct dwbox_engine *engine)
{
    return engine->err.code == ENOMEM ? DWBOX_NO_MEMORY : DWBOX_INVALID;
}

// Its context is the dwbox_engine.
dw_provider_callback dw_ask_host;

// Both copy all that the result needs into `arena`.
DW_MUST_CHECK bool dw_value_import(struct dw_arena *arena, const struct dwbox_value *value,
                                   struct dw_value *out, struct dw_error *err);
DW_MUST_CHECK bool dw_value_export(struct dw_arena *arena, struct dw_value value,
                                   struct dwbox_value *out);
