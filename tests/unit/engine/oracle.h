// A slow evaluator of temporal conditions that follows their definitions word for word.
//
// It keeps the whole history and tries every value for every variable, so it needs to be told the
// values: a variable's declared type names its domain. It shares no code with the monitor.
#pragma once

#include "lang/event.h"
#include "lang/policy.h"

enum { ORACLE_EVENTS_MAX = 32 };

struct oracle_domain {
    const char *type;
    const struct dw_value *values;
    size_t count;
};

struct oracle {
    const struct dw_policy *policy;
    const struct oracle_domain *domains; // But for Timepoint.
    size_t domain_count;
};

// Whether `leaf` holds for `request`, with a tick to a second. Unless `again`, the request is the
// last event of `history`. With it, the request comes after them and is no part of the past.
bool oracle_holds(const struct oracle *oracle, const struct dw_leaf *leaf,
                  const struct dw_event *const *history, size_t count,
                  const struct dw_event *request, bool again);
