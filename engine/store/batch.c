#include "engine/store/batch.h"

#include "base/hash.h"

enum { FIRST_CAPACITY = 16, KEPT_BYTES = 32 << 10 };

static uint32_t *slot_of(struct dw_batch *batch, const struct dw_entry *entry)
{
    uint64_t hash = dw_hash(entry->input, dw_hash(entry->action, (uint64_t)entry->kind));
    return &batch->foldable[hash % DW_COUNT(batch->foldable)];
}

// A slot may date from before the batch was cleared, and so name any record.
static struct dw_entry *repeated(struct dw_batch *batch, uint32_t slot,
                                 const struct dw_entry *entries, size_t count)
{
    if (slot == 0 || slot - 1 + count > batch->count)
        return NULL;
    struct dw_entry *earlier = &batch->entries[slot - 1];
    for (size_t i = 0; i < count; i++) {
        if ((earlier[i].keep_until > 0) != (entries[i].keep_until > 0) ||
            !dw_entry_repeats(&earlier[i], &entries[i]))
            return NULL;
    }
    return earlier;
}

static bool make_room(struct dw_batch *batch)
{
    if (batch->count < batch->capacity)
        return true;
    size_t capacity = batch->capacity ? batch->capacity * 2 : FIRST_CAPACITY;
    struct dw_entry *entries = reallocarray(batch->entries, capacity, sizeof *entries);
    if (!entries)
        return false;
    batch->entries = entries;
    batch->capacity = capacity;
    return true;
}

static bool add_copy(struct dw_batch *batch, struct dw_entry entry)
{
    if (!dw_entry_copy_texts(&batch->texts, &entry) || !make_room(batch))
        return false;
    batch->entries[batch->count++] = entry;
    return true;
}

int64_t dw_batch_add(struct dw_batch *batch, const struct dw_entry *entries, size_t count,
                     int64_t fold_after)
{
    uint32_t *slot = slot_of(batch, entries);
    struct dw_entry *earlier = repeated(batch, *slot, entries, count);
    if (earlier && earlier->id > fold_after) {
        for (size_t i = 0; i < count; i++) {
            earlier[i].count++;
            if (entries[i].keep_until > earlier[i].keep_until)
                earlier[i].keep_until = entries[i].keep_until;
        }
        return earlier->id;
    }
    size_t first = batch->count;
    for (size_t i = 0; i < count; i++) {
        if (!add_copy(batch, entries[i])) {
            batch->count = first;
            return 0;
        }
    }
    *slot = (uint32_t)first + 1;
    return entries->id;
}

size_t dw_batch_bytes(const struct dw_batch *batch)
{
    return batch->texts.reserved + batch->capacity * sizeof *batch->entries;
}

void dw_batch_clear(struct dw_batch *batch)
{
    if (dw_batch_bytes(batch) > KEPT_BYTES)
        dw_batch_free(batch);
    dw_arena_reset(&batch->texts);
    batch->count = 0;
}

void dw_batch_free(struct dw_batch *batch)
{
    dw_arena_free(&batch->texts);
    free(batch->entries);
    *batch = (struct dw_batch){ 0 };
}
