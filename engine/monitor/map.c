#include "engine/monitor/map.h"

#include "base/hash.h"
#include "engine/vm/field.h"

enum { MALLOC_OVERHEAD = 16, FEWEST_BUCKETS = 4 };

void *dw_heap_take(struct dw_heap *heap, size_t size)
{
    void *memory = heap->full ? NULL : malloc(size);
    if (memory)
        heap->used += size + MALLOC_OVERHEAD;
    return memory;
}

void dw_heap_give(struct dw_heap *heap, void *memory, size_t size)
{
    if (memory)
        heap->used -= size + MALLOC_OVERHEAD;
    free(memory);
}

struct dw_hashed dw_map_hash(const struct dw_heap *heap, struct dw_str key)
{
    return (struct dw_hashed){ key, key.len ? (uint32_t)dw_hash(key, heap->seed) : 0 };
}

static struct dw_entry **bucket_of(const struct dw_map *map, uint32_t hash)
{
    return &map->buckets[hash & (map->capacity - 1)];
}

struct dw_entry *dw_map_find(const struct dw_map *map, struct dw_hashed key)
{
    struct dw_entry *entry = map->count ? *bucket_of(map, key.hash) : NULL;
    while (entry &&
           (entry->hash != key.hash ||
            !dw_same_text((struct dw_str){ dw_entry_bytes(entry), entry->key_len }, key.bytes)))
        entry = entry->next;
    return entry;
}

static void link_entry(struct dw_map *map, struct dw_entry *entry)
{
    struct dw_entry **bucket = bucket_of(map, entry->hash);
    entry->next = *bucket;
    *bucket = entry;
}

static bool resize(struct dw_heap *heap, struct dw_map *map, size_t capacity)
{
    struct dw_map old = *map;
    struct dw_entry **buckets = dw_heap_take(heap, capacity * sizeof(*buckets));
    if (!buckets)
        return false;
    map->buckets = memset(buckets, 0, capacity * sizeof(*buckets));
    map->capacity = capacity;
    for (size_t i = 0; i < old.capacity; i++) {
        for (struct dw_entry *entry = old.buckets[i], *next; entry; entry = next) {
            next = entry->next;
            link_entry(map, entry);
        }
    }
    dw_heap_give(heap, old.buckets, old.capacity * sizeof(*buckets));
    return true;
}

bool dw_map_add(struct dw_heap *heap, struct dw_map *map, struct dw_entry *entry)
{
    if (map->count == map->capacity &&
        !resize(heap, map, map->capacity ? map->capacity * 2 : FEWEST_BUCKETS))
        return false;
    link_entry(map, entry);
    map->count++;
    return true;
}

void dw_map_remove(struct dw_heap *heap, struct dw_map *map, struct dw_entry *entry)
{
    struct dw_entry **link = bucket_of(map, entry->hash);
    while (*link != entry)
        link = &(*link)->next;
    *link = entry->next;
    if (--map->count == 0) {
        dw_heap_give(heap, map->buckets, map->capacity * sizeof(*map->buckets));
        *map = (struct dw_map){ 0 };
    } else if (map->capacity > 16 * map->count) {
        (void)resize(heap, map, map->capacity / 4); // It works as well at its old size.
    }
}
