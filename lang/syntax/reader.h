// lang/syntax/reader.h: what the grammar's actions share with the code that drives them.
#pragma once

#include "lang/syntax/token.h"
#include "lang/syntax/tree.h"

struct dw_reader {
    struct dw_arena *arena;
    const struct dw_source *source;
    struct dw_diags *diags;
    struct dw_tokens tokens;
    struct dw_node *items;
    bool resume_in_rule;
    // Stands in for nodes once the arena is full, so that no action has to check. Reading stops at
    // the next token.
    struct dw_node spare;
};

// Adds `child`, unless it is NULL, and returns `parent`.
static inline struct dw_node *dw_node_add(struct dw_node *parent, struct dw_node *child)
{
    if (!child)
        return parent;
    *(parent->last ? &parent->last->next : &parent->first) = child;
    parent->last = child;
    parent->count++;
    return parent;
}

static inline struct dw_node *dw_node_new(struct dw_reader *reader, enum dw_node_kind kind,
                                          int detail, struct dw_range range)
{
    struct dw_node *node = DW_NEW(reader->arena, struct dw_node);
    if (!node)
        return &reader->spare;
    node->kind = (uint8_t)kind;
    node->detail = (uint8_t)detail;
    node->range = range;
    return node;
}

// The tokens that the grammar could have taken.
struct dw_expected {
    const char *const *names;
    size_t count;
};

void dw_reader_report(struct dw_reader *reader, struct dw_expected expected);
// True if the last string ran over a line end, which is the likelier mistake than what follows it.
bool dw_reader_in_runaway_string(const struct dw_reader *reader);
