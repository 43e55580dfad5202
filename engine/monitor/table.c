#include "engine/monitor/table.h"

enum { FEWEST_TICKS = 4, MOST_TICKS = 2048 };

#define OWNER(type, pointer) \
    ((pointer) ? (type *)(void *)((char *)(pointer)-offsetof(type, entry)) : NULL)

struct dw_row *dw_table_row(const struct dw_heap *heap, const struct dw_table *table,
                            struct dw_str key)
{
    struct dw_entry *entry = dw_map_find(&table->rows, dw_map_hash(heap, key));
    return OWNER(struct dw_row, entry);
}

struct dw_group *dw_table_group(const struct dw_heap *heap, const struct dw_table *table,
                                struct dw_str key)
{
    struct dw_entry *entry = dw_map_find(&table->groups, dw_map_hash(heap, key));
    return OWNER(struct dw_group, entry);
}

static void copy_bytes(struct dw_entry *entry, struct dw_str bytes)
{
    if (bytes.len > 0)
        memcpy(dw_entry_bytes(entry), bytes.data, bytes.len);
}

static struct dw_group *join_group(struct dw_heap *heap, struct dw_table *table, struct dw_str key,
                                   struct dw_stamp stamp)
{
    struct dw_hashed hashed = dw_map_hash(heap, key);
    struct dw_entry *entry = dw_map_find(&table->groups, hashed);
    struct dw_group *group = OWNER(struct dw_group, entry);
    if (!group) {
        group = key.len < DW_UNUSED ? dw_heap_take(heap, sizeof(*group) + key.len) : NULL;
        if (!group)
            return NULL;
        *group =
            (struct dw_group){ .entry = { .hash = hashed.hash, .key_len = (uint32_t)key.len } };
        copy_bytes(&group->entry, key);
        if (!dw_map_add(heap, &table->groups, &group->entry)) {
            dw_heap_give(heap, group, sizeof(*group) + key.len);
            return NULL;
        }
    }
    group->count++;
    group->sum += stamp.amount;
    group->id = stamp.id;
    return group;
}

static void free_group(struct dw_heap *heap, struct dw_table *table, struct dw_group *group)
{
    if (!group->erased)
        dw_map_remove(heap, &table->groups, &group->entry);
    dw_heap_give(heap, group, sizeof(*group) + group->entry.key_len);
}

static void leave_group(struct dw_heap *heap, struct dw_table *table, struct dw_group *group,
                        int64_t amount)
{
    group->sum -= amount;
    if (--group->count == 0)
        free_group(heap, table, group);
}

void dw_table_erase_group(struct dw_heap *heap, struct dw_table *table, struct dw_group *group)
{
    dw_map_remove(heap, &table->groups, &group->entry);
    group->erased = true;
}

static void link_row(struct dw_table *table, struct dw_row *row)
{
    row->older = table->newest;
    row->newer = NULL;
    *(row->older ? &row->older->newer : &table->oldest) = row;
    table->newest = row;
    if (!row->group)
        return;
    row->older_in_group = row->group->newest;
    row->newer_in_group = NULL;
    if (row->older_in_group)
        row->older_in_group->newer_in_group = row;
    row->group->newest = row;
}

static void unlink_row(struct dw_table *table, struct dw_row *row)
{
    *(row->older ? &row->older->newer : &table->oldest) = row->newer;
    *(row->newer ? &row->newer->older : &table->newest) = row->older;
    if (!row->group)
        return;
    if (row->older_in_group)
        row->older_in_group->newer_in_group = row->newer_in_group;
    *(row->newer_in_group ? &row->newer_in_group->older_in_group : &row->group->newest) =
        row->older_in_group;
}

static void free_row(struct dw_heap *heap, struct dw_row *row)
{
    if (row)
        dw_heap_give(heap, row, sizeof(*row) + row->len);
}

struct dw_row *dw_table_add_row(struct dw_heap *heap, struct dw_table *table,
                                struct dw_row_layout layout, struct dw_stamp stamp)
{
    struct dw_str bytes = layout.bytes;
    struct dw_row *row =
        bytes.len < DW_UNUSED ? dw_heap_take(heap, sizeof(*row) + bytes.len) : NULL;
    if (!row)
        return NULL;
    *row = (struct dw_row){ .stamp = stamp, .len = bytes.len, .entry.key_len = layout.key_len };
    copy_bytes(&row->entry, bytes);
    if (layout.group_len != DW_UNUSED)
        row->group =
            join_group(heap, table, (struct dw_str){ bytes.data, layout.group_len }, stamp);
    bool added = row->group || layout.group_len == DW_UNUSED;
    if (added && layout.key_len != DW_UNUSED) {
        row->entry.hash = dw_map_hash(heap, (struct dw_str){ bytes.data, layout.key_len }).hash;
        added = dw_map_add(heap, &table->rows, &row->entry);
    }
    if (added) {
        link_row(table, row);
        return row;
    }
    if (row->group)
        leave_group(heap, table, row->group, stamp.amount);
    free_row(heap, row);
    return NULL;
}

void dw_table_renew(struct dw_table *table, struct dw_row *row, int64_t time, uint64_t id)
{
    row->stamp.time = time;
    row->stamp.id = id;
    if (row != table->newest) {
        unlink_row(table, row);
        link_row(table, row);
    }
}

static void detach_row(struct dw_heap *heap, struct dw_table *table, struct dw_row *row)
{
    unlink_row(table, row);
    if (row->entry.key_len != DW_UNUSED)
        dw_map_remove(heap, &table->rows, &row->entry);
    if (row->group)
        leave_group(heap, table, row->group, row->stamp.amount);
}

void dw_table_retire(struct dw_heap *heap, struct dw_table *table, struct dw_row *row)
{
    free_row(heap, table->retired);
    table->retired = row;
    if (row)
        detach_row(heap, table, row);
}

void dw_table_erase_row(struct dw_heap *heap, struct dw_table *table, struct dw_row *row)
{
    detach_row(heap, table, row);
    free_row(heap, row);
}

static size_t ticks_size(size_t capacity)
{
    return sizeof(struct dw_ticks) + capacity * sizeof(struct dw_tick);
}

// Blocks grow with the table, so that at most a small part of its memory is spare.
static bool add_ticks(struct dw_heap *heap, struct dw_table *table)
{
    size_t capacity = FEWEST_TICKS + table->tick_count / 8;
    capacity = capacity < MOST_TICKS ? capacity : MOST_TICKS;
    struct dw_ticks *ticks = dw_heap_take(heap, ticks_size(capacity));
    if (!ticks)
        return false;
    *ticks = (struct dw_ticks){ .older = table->newest_ticks, .capacity = (uint32_t)capacity };
    *(ticks->older ? &ticks->older->newer : &table->oldest_ticks) = ticks;
    table->newest_ticks = ticks;
    return true;
}

struct dw_group *dw_table_add_tick(struct dw_heap *heap, struct dw_table *table, struct dw_str key,
                                   struct dw_stamp stamp)
{
    struct dw_group *group = join_group(heap, table, key, stamp);
    if (!group)
        return NULL;
    const struct dw_ticks *last = table->newest_ticks;
    if ((!last || last->end == last->capacity) && !add_ticks(heap, table)) {
        leave_group(heap, table, group, stamp.amount);
        return NULL;
    }
    table->newest_ticks->items[table->newest_ticks->end++] = (struct dw_tick){ stamp, group };
    table->tick_count++;
    return group;
}

static struct dw_tick pop_tick(struct dw_heap *heap, struct dw_table *table)
{
    struct dw_ticks *ticks = table->oldest_ticks;
    struct dw_tick tick = ticks->items[ticks->start++];
    table->tick_count--;
    if (ticks->start == ticks->end) {
        table->oldest_ticks = ticks->newer;
        *(ticks->newer ? &ticks->newer->older : &table->newest_ticks) = NULL;
        dw_heap_give(heap, ticks, ticks_size(ticks->capacity));
    }
    return tick;
}

void dw_table_expire(struct dw_heap *heap, struct dw_table *table, int64_t cutoff)
{
    while (table->oldest && table->oldest->stamp.time < cutoff)
        dw_table_erase_row(heap, table, table->oldest);
    while (table->oldest_ticks && dw_table_oldest(table) < cutoff) {
        struct dw_tick tick = pop_tick(heap, table);
        leave_group(heap, table, tick.group, tick.stamp.amount);
    }
}

void dw_table_clear(struct dw_heap *heap, struct dw_table *table)
{
    dw_table_retire(heap, table, NULL);
    while (table->oldest)
        dw_table_erase_row(heap, table, table->oldest);
    // Where nothing expires, a group counts more events than it has ticks.
    for (const struct dw_ticks *ticks = table->oldest_ticks; ticks; ticks = ticks->newer) {
        for (size_t i = ticks->start; i < ticks->end; i++)
            ticks->items[i].group->count = 0;
    }
    for (const struct dw_ticks *ticks = table->oldest_ticks; ticks; ticks = ticks->newer) {
        for (size_t i = ticks->start; i < ticks->end; i++)
            ticks->items[i].group->count++;
    }
    while (table->oldest_ticks)
        leave_group(heap, table, pop_tick(heap, table).group, 0);
}
