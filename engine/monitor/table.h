// engine/monitor/table.h: what one operator remembers, oldest first, so that expiry is a pop.
//
// A table has either rows or ticks. Either may belong to a group, which keeps their count and sum.
// Keys are packed values. A zeroed table is empty.
#pragma once

#include "engine/monitor/map.h"

__extension__ typedef __int128 dw_total __attribute__((aligned(8)));

struct dw_group {
    uint64_t count;
    dw_total sum;
    struct dw_row *newest;
    uint64_t id;     // Of its latest event, or its first if nothing expires.
    uint32_t number; // For writing snapshots.
    bool erased;     // It is out of the map, and waits for its ticks to expire.
    struct dw_entry entry;
};

struct dw_stamp {
    int64_t time;
    uint64_t id;
    int64_t amount; // What it adds to its group's sum.
};

struct dw_row {
    struct dw_row *older, *newer;
    struct dw_row *older_in_group, *newer_in_group;
    struct dw_group *group;
    struct dw_stamp stamp;
    uint64_t position; // Orders events that share a time. In a join, the id of the other event.
    size_t len;
    struct dw_entry entry; // The first `key_len` of the row's bytes are its key.
};

struct dw_tick {
    struct dw_stamp stamp;
    struct dw_group *group;
};

struct dw_ticks {
    struct dw_ticks *older, *newer;
    uint32_t start, end, capacity;
    struct dw_tick items[];
};

struct dw_table {
    struct dw_map rows, groups;
    struct dw_row *oldest, *newest;
    struct dw_ticks *oldest_ticks, *newest_ticks;
    size_t tick_count;
    struct dw_row *retired; // Out of the table, but still readable.
};

// How a new row is found again. DW_UNUSED for a row that has no key, or no group.
#define DW_UNUSED UINT32_MAX
struct dw_row_layout {
    struct dw_str bytes;
    uint32_t key_len, group_len;
};

static inline struct dw_str dw_row_bytes(const struct dw_row *row)
{
    return (struct dw_str){ dw_entry_bytes(&row->entry), row->len };
}

static inline bool dw_table_is_empty(const struct dw_table *table)
{
    return !table->oldest && !table->oldest_ticks;
}

// The time of the oldest row or tick, of a table that is not empty.
static inline int64_t dw_table_oldest(const struct dw_table *table)
{
    const struct dw_ticks *ticks = table->oldest_ticks;
    return ticks ? ticks->items[ticks->start].stamp.time : table->oldest->stamp.time;
}

struct dw_row *dw_table_row(const struct dw_heap *heap, const struct dw_table *table,
                            struct dw_str key);
struct dw_group *dw_table_group(const struct dw_heap *heap, const struct dw_table *table,
                                struct dw_str key);

// Each returns NULL, changing nothing, if the heap refuses.
struct dw_row *dw_table_add_row(struct dw_heap *heap, struct dw_table *table,
                                struct dw_row_layout layout, struct dw_stamp stamp);
struct dw_group *dw_table_add_tick(struct dw_heap *heap, struct dw_table *table, struct dw_str key,
                                   struct dw_stamp stamp);

// Makes `row` the newest.
void dw_table_renew(struct dw_table *table, struct dw_row *row, int64_t time, uint64_t id);
// Takes `row` out and makes it the retired one. With NULL, only frees the retired one.
void dw_table_retire(struct dw_heap *heap, struct dw_table *table, struct dw_row *row);
void dw_table_erase_row(struct dw_heap *heap, struct dw_table *table, struct dw_row *row);
// For a group of ticks.
void dw_table_erase_group(struct dw_heap *heap, struct dw_table *table, struct dw_group *group);

// Drops from the old end all that has a time before `cutoff`.
void dw_table_expire(struct dw_heap *heap, struct dw_table *table, int64_t cutoff);
void dw_table_clear(struct dw_heap *heap, struct dw_table *table);
