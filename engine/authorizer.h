// engine/authorizer.h: Dogwood's way of submitting events, for hosts that are not a box.
//
// It adds to the engine what a box's judge has no need of: checks of each event against the
// schemas, and information providers. Not thread-safe.
#pragma once

#include "engine/engine.h"

struct dw_authorizer;

// One step of a provider call: `provider(arguments)`, or with a `method`,
// `method(input, arguments)`. An argument whose path did not resolve is null.
struct dw_provider_request {
    struct dw_str provider, method;
    struct dw_value input;
    const struct dw_value *arguments;
    size_t argument_count;
};

enum dw_provider_answer { DW_PROVIDER_ANSWERED, DW_PROVIDER_DECLINED, DW_PROVIDER_FAILED };

// Asked before any declared program. `out` may point into `arena`; a failure fills `err`.
typedef enum dw_provider_answer dw_provider_callback(void *context,
                                                     const struct dw_provider_request *request,
                                                     struct dw_arena *arena, struct dw_value *out,
                                                     struct dw_error *err);

struct dw_authorizer_options {
    struct dw_engine_options engine;
    dw_provider_callback *provide; // Or NULL.
    void *context;
};

// Borrows `policy`, which must be lowered. Its schema may be NULL for dw_authorizer_decide.
struct dw_authorizer *dw_authorizer_new(const struct dw_policy *policy,
                                        const struct dw_authorizer_options *options,
                                        struct dw_error *err);
void dw_authorizer_free(struct dw_authorizer *authorizer);

// For snapshots and reloads.
struct dw_engine *dw_authorizer_engine(struct dw_authorizer *authorizer);

enum dw_outcome {
    DW_OUTCOME_RECORDED, // In the history; its kind gets no verdict.
    DW_OUTCOME_DECIDED,
    DW_OUTCOME_REJECTED, // Not in the history, and its kind gets no verdict.
};

// What it points to lasts until the next call on the authorizer.
struct dw_response {
    enum dw_outcome outcome;
    struct dw_decision decision;
    // Why the event was rejected, or denied with no rules; otherwise NULL.
    const char *failure;
};

// Checks the event, appends it, and decides it if its kind decides.
void dw_authorizer_submit(struct dw_authorizer *authorizer, const struct dw_event *event,
                          struct dw_response *out);

// Decides one plain Cedar request, which needs no kind, time or logged record and is not appended.
// A request that does not fit the schema, or a policy that is temporal, denies with a `failure`.
void dw_authorizer_decide(struct dw_authorizer *authorizer, const struct dw_event *request,
                          struct dw_response *out);
