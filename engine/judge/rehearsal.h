// engine/judge/rehearsal.h: the stored history, decided again by another policy.
//
// The events stay as they happened: an outcome is still fed in after a request that the other
// policy would have denied, and none is made up for one that it would have allowed.
#pragma once

#include "engine/store/store.h"
#include "lang/policy.h"

struct dw_rehearsal {
    // Called for each recorded decision that would change, with its new cause and rule.
    bool (*changed)(void *context, const struct dw_entry *entry, enum dw_cause cause,
                    struct dw_str rule, struct dw_error *err);
    void *context;
    // Results. Folded repeats count one by one.
    int64_t decisions, changes;
    int64_t missing; // Records that retention has dropped.
};

DW_MUST_CHECK bool dw_rehearse(struct dw_store *store, const struct dw_policy *policy,
                               struct dw_rehearsal *rehearsal, struct dw_error *err);
