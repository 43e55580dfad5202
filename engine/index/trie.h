// engine/index/trie.h: a radix tree, which finds every stored prefix of a text in one pass.
//
// A tree read `backward` does the same for suffixes. A zeroed node is an empty tree.
#pragma once

#include "base/arena.h"
#include "engine/vm/field.h"

struct dw_trie {
    struct dw_str label;
    void *payload;
    char *initials; // The byte that leads to each child.
    struct dw_trie *children;
    size_t child_count;
};

// The payload of `key`, which the tree borrows. It is NULL if new, and the address is good until
// the next call. Returns NULL if out of memory.
void **dw_trie_place(struct dw_trie *root, struct dw_arena *arena, struct dw_str key,
                     bool backward);

static inline char dw_trie_initial(struct dw_str text, bool backward)
{
    return text.data[backward ? text.len - 1 : 0];
}

static inline struct dw_str dw_trie_rest(struct dw_str text, size_t used, bool backward)
{
    return (struct dw_str){ backward ? text.data : text.data + used, text.len - used };
}

// The child whose label `*text` goes on with, which is then consumed. NULL if there is none.
static inline const struct dw_trie *dw_trie_next(const struct dw_trie *node, struct dw_str *text,
                                                 bool backward)
{
    if (text->len == 0)
        return NULL;
    char initial = dw_trie_initial(*text, backward);
    for (size_t i = 0; i < node->child_count; i++) {
        if (node->initials[i] != initial)
            continue;
        const struct dw_trie *child = &node->children[i];
        size_t len = child->label.len;
        if (len > text->len ||
            !dw_same_bytes(backward ? text->data + (text->len - len) : text->data,
                           child->label.data, len))
            return NULL;
        *text = dw_trie_rest(*text, len, backward);
        return child;
    }
    return NULL;
}
