// engine/index/tree.h: the decision tree.
//
// A large policy does not fit the cache, so the tree is laid out depth first with its keys inline:
// all that lies below one host name or folder is in a few neighbouring lines.
#pragma once

#include "engine/index/index.h"
#include "engine/vm/field.h"

struct dw_candidates {
    struct dw_candidate *items;
    size_t count;
};

// Where the guards on the way from the root have matched.
struct dw_fork {
    struct dw_candidates ready;
    struct dw_branch *branches;
};

// One key of a branch. Those with the same bytes are chained.
struct dw_edge {
    struct dw_edge *next;
    uint64_t lookup; // The last that took it, since an infix can occur many times.
    bool partial;    // The text may go on after the key.
    enum dw_kind kind;
    struct dw_str type; // Of an entity.
    struct dw_fork fork;
};

// A radix tree, which finds every key that is a prefix of a text in one pass. The tree of suffixes
// reads both from their ends.
struct dw_trie {
    struct dw_edge *edges;
    struct dw_trie **children;
    uint32_t label_len, child_count;
    char bytes[]; // The label, then the byte that leads to each child.
};

enum dw_trie_kind {
    DW_TRIE_VALUES,
    DW_TRIE_SUFFIXES,
    DW_TRIE_INFIXES,
    DW_TRIE_TYPES,
    DW_TRIE_COUNT
};

// The tree of infixes is tried wherever a key could start: at two bytes that have a bit in common
// here. Each key has one of the eight bits.
struct dw_openings {
    uint8_t first[256], second[256];
};

// The guards that test one probe in one way.
struct dw_branch {
    struct dw_branch *next;
    uint32_t probe;
    enum dw_kind needs;
    bool ancestors;
    struct dw_trie *tries[DW_TRIE_COUNT];
    struct dw_openings *openings;
    struct dw_candidates below; // For when the probe has an error.
};

struct dw_index {
    struct dw_index_source source;
    struct dw_fork root;
    uint64_t lookup; // Counts lookups, so that nothing has to be cleared between them.
    struct dw_probe_result {
        uint64_t lookup;
        struct dw_value value;
        bool ok;
    } * probes;
    uint64_t *seen; // A bit for each item that is among those found.
    struct dw_candidates found;
};

// Values of different kinds or entity types may share these bytes; their edges tell them apart.
static inline struct dw_str dw_key_bytes(const struct dw_value *value)
{
    if (value->kind == DW_STRING)
        return dw_value_str(*value);
    if (value->kind == DW_ENTITY)
        return value->uid->id;
    return (struct dw_str){ (const char *)&value->number, sizeof(value->number) };
}
