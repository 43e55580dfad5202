// engine/provider/calls.h: makes all of a policy's provider calls for one request.
#pragma once

#include "engine/authorizer.h"

struct dw_provider_calls;

struct dw_provider_calls *dw_provider_calls_new(const struct dw_policy *policy,
                                                const struct dw_authorizer_options *options,
                                                struct dw_error *err);
// Also ends the programs that it started.
void dw_provider_calls_free(struct dw_provider_calls *calls);

// The checked results, by call, which last until the next run. NULL if one failed.
const struct dw_value *dw_provider_calls_run(struct dw_provider_calls *calls,
                                             const struct dw_event *event, struct dw_error *err);
