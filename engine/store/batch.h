// engine/store/batch.h: records waiting to be written, with their repeats folded.
#pragma once

#include "base/arena.h"
#include "engine/store/entry.h"

// A zeroed batch is ready to use.
struct dw_batch {
    struct dw_arena texts;
    struct dw_entry *entries;
    size_t count, capacity;
    // Positions in `entries` plus one, by hash. A collision only costs a missed fold.
    uint32_t foldable[512];
};

// Adds records that belong together. If they repeat a run of records with ids above `fold_after`,
// it only raises those counts. Returns the id of the first, or 0 if memory ran out.
DW_MUST_CHECK int64_t dw_batch_add(struct dw_batch *batch, const struct dw_entry *entries,
                                   size_t count, int64_t fold_after);
size_t dw_batch_bytes(const struct dw_batch *batch);
// Keeps a little memory for reuse.
void dw_batch_clear(struct dw_batch *batch);
void dw_batch_free(struct dw_batch *batch);
