// engine/monitor/map.h: a hash table of entries that their owner allocates.
//
// A table can have millions of entries, so each costs 16 bytes and a bucket, where uthash takes 56.
// A zeroed map is empty.
#pragma once

#include <stdint.h>

#include "base/cleanup.h"
#include "base/str.h"

// What all the tables of one monitor share.
struct dw_heap {
    size_t used; // Bytes, with an allowance for malloc's own.
    bool full;   // Refuse to grow.
    uint64_t seed;
};

// Not zeroed. NULL if the heap is full or memory has run out.
void *dw_heap_take(struct dw_heap *heap, size_t size);
void dw_heap_give(struct dw_heap *heap, void *memory, size_t size);

// It comes last in its owner, and the key's bytes follow it.
struct dw_entry {
    struct dw_entry *next;
    uint32_t hash, key_len;
};

struct dw_map {
    struct dw_entry **buckets;
    size_t capacity, count;
};

struct dw_hashed {
    struct dw_str bytes;
    uint32_t hash;
};

struct dw_hashed dw_map_hash(const struct dw_heap *heap, struct dw_str key);

static inline char *dw_entry_bytes(const struct dw_entry *entry)
{
    return (char *)(entry + 1);
}

struct dw_entry *dw_map_find(const struct dw_map *map, struct dw_hashed key);
DW_MUST_CHECK bool dw_map_add(struct dw_heap *heap, struct dw_map *map, struct dw_entry *entry);
// An emptied map holds no memory.
void dw_map_remove(struct dw_heap *heap, struct dw_map *map, struct dw_entry *entry);
