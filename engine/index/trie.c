#include "engine/index/trie.h"

static struct dw_trie *add_child(struct dw_trie *node, struct dw_arena *arena, struct dw_trie child,
                                 bool backward)
{
    size_t initial_count = node->child_count;
    char *initial = DW_PUSH(arena, node->initials, initial_count);
    struct dw_trie *slot = initial ? DW_PUSH(arena, node->children, node->child_count) : NULL;
    if (!slot)
        return NULL;
    *initial = dw_trie_initial(child.label, backward);
    *slot = child;
    return slot;
}

static size_t shared_length(struct dw_str a, struct dw_str b, bool backward)
{
    size_t len = 0;
    while (len < a.len && len < b.len &&
           dw_trie_initial(dw_trie_rest(a, len, backward), backward) ==
               dw_trie_initial(dw_trie_rest(b, len, backward), backward))
        len++;
    return len;
}

// Makes `node` end after `len` bytes of its label, with the rest as its only child.
static bool split(struct dw_trie *node, struct dw_arena *arena, size_t len, bool backward)
{
    struct dw_trie lower = *node;
    lower.label = dw_trie_rest(node->label, len, backward);
    *node = (struct dw_trie){ .label = dw_trie_rest(node->label, lower.label.len, !backward) };
    return add_child(node, arena, lower, backward) != NULL;
}

void **dw_trie_place(struct dw_trie *root, struct dw_arena *arena, struct dw_str key, bool backward)
{
    struct dw_trie *node = root;
    while (key.len > 0) {
        const char *found =
            node->child_count
                ? memchr(node->initials, dw_trie_initial(key, backward), node->child_count)
                : NULL;
        if (!found) {
            node = add_child(node, arena, (struct dw_trie){ .label = key }, backward);
            return node ? &node->payload : NULL;
        }
        node = &node->children[found - node->initials];
        size_t shared = shared_length(node->label, key, backward);
        if (shared < node->label.len && !split(node, arena, shared, backward))
            return NULL;
        key = dw_trie_rest(key, shared, backward);
    }
    return &node->payload;
}
