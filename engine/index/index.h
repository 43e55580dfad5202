// engine/index/index.h: picks the few items whose guards a request can pass.
//
// The guards of all items form one decision tree, so a lookup costs what the request's own values
// cost to read, however many items there are. The items are rules, or the temporal operators that
// wait for an event.
#pragma once

#include "lang/bytecode/guard.h"

struct dw_index;

struct dw_index_source {
    // False if the probe has an error. Every item that depends on it is then a candidate.
    bool (*probe)(void *context, uint32_t probe, struct dw_value *out);
    // A set of entities, or null. Needed only by guards with `ancestors`.
    struct dw_value (*ancestors)(void *context, const struct dw_uid *uid);
    void *context;
    size_t item_count, probe_count; // Both are numbered from 0.
};

struct dw_candidate {
    uint32_t item;
    uint32_t resume; // Of the last guard that matched.
};

// One way for an item to be a candidate. It may have several.
struct dw_index_entry {
    struct dw_candidate candidate; // As it is before any guard has matched.
    const struct dw_guard *guards;
    size_t guard_count;
};

// Changes `entries`, and keeps nothing of them. The index lives in `arena`; NULL if out of memory.
struct dw_index *dw_index_new(struct dw_arena *arena, struct dw_index_source source,
                              struct dw_index_entry *entries, size_t count);

// Each candidate once, in order. They last until the next lookup.
const struct dw_candidate *dw_index_lookup(struct dw_index *index, size_t *count);
