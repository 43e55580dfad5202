#include "engine/index/prefetch.h"
#include "engine/index/tree.h"

enum { SUBTREE_LINES = 8 };

static inline void collect(struct dw_index *index, struct dw_candidates list)
{
    for (size_t i = 0; i < list.count; i++) {
        uint64_t *seen = &index->seen[list.items[i].item / 64];
        uint64_t bit = UINT64_C(1) << list.items[i].item % 64;
        if (!(*seen & bit))
            index->found.items[index->found.count++] = list.items[i];
        *seen |= bit;
    }
}

static void visit_branch(struct dw_index *index, const struct dw_branch *branch);

static inline void visit(struct dw_index *index, const struct dw_fork *fork)
{
    collect(index, fork->ready);
    for (const struct dw_branch *branch = fork->branches; branch; branch = branch->next)
        visit_branch(index, branch);
}

static inline const struct dw_trie *child_of(const struct dw_trie *trie, char initial)
{
    const char *initials = trie->bytes + trie->label_len;
    for (size_t i = 0; i < trie->child_count; i++) {
        if (initials[i] == initial) {
            dw_prefetch(trie->children[i], SUBTREE_LINES);
            return trie->children[i];
        }
    }
    return NULL;
}

// Visits the edges of every key that matches `value`.
static inline __attribute__((always_inline)) void follow(struct dw_index *index,
                                                         const struct dw_trie *trie,
                                                         const struct dw_value *value,
                                                         bool backward)
{
    struct dw_str text = dw_key_bytes(value);
    for (size_t left = text.len; trie && trie->label_len <= left; left--) {
        size_t start = backward ? left - trie->label_len : text.len - left;
        if (trie->label_len > 0 && !dw_same_bytes(text.data + start, trie->bytes, trie->label_len))
            return;
        left -= trie->label_len;
        for (struct dw_edge *edge = trie->edges; edge; edge = edge->next) {
            if ((!edge->partial && left > 0) || edge->kind != value->kind ||
                edge->lookup == index->lookup ||
                (value->kind == DW_ENTITY && !dw_same_text(edge->type, value->uid->type)))
                continue;
            edge->lookup = index->lookup;
            visit(index, &edge->fork);
        }
        if (left == 0)
            return;
        trie = child_of(trie, text.data[backward ? left - 1 : text.len - left]);
    }
}

static void follow_infixes(struct dw_index *index, const struct dw_branch *branch,
                           struct dw_str text)
{
    const struct dw_openings *openings = branch->openings;
    const uint8_t *bytes = (const uint8_t *)text.data;
    for (size_t at = 0; at < text.len; at++) {
        while (at + 1 < text.len && !(openings->first[bytes[at]] & openings->second[bytes[at + 1]]))
            at++;
        struct dw_value rest = dw_string((struct dw_str){ text.data + at, text.len - at });
        follow(index, branch->tries[DW_TRIE_INFIXES], &rest, false);
    }
}

static void visit_hierarchy(struct dw_index *index, const struct dw_branch *branch,
                            const struct dw_uid *uid)
{
    struct dw_value type = dw_string(uid->type), ancestors = { 0 };
    follow(index, branch->tries[DW_TRIE_TYPES], &type, false);
    if (branch->ancestors)
        ancestors = index->source.ancestors(index->source.context, uid);
    for (size_t i = 0; i < ancestors.len; i++)
        follow(index, branch->tries[DW_TRIE_VALUES], &ancestors.items[i], false);
}

static void visit_branch(struct dw_index *index, const struct dw_branch *branch)
{
    struct dw_probe_result *result = &index->probes[branch->probe];
    if (result->lookup != index->lookup) {
        result->lookup = index->lookup;
        result->ok = index->source.probe(index->source.context, branch->probe, &result->value);
    }
    const struct dw_value *value = &result->value;
    if (!result->ok || (branch->needs != DW_NULL && value->kind != branch->needs)) {
        collect(index, branch->below);
        return;
    }
    follow(index, branch->tries[DW_TRIE_VALUES], value, false);
    if (value->kind == DW_STRING)
        follow(index, branch->tries[DW_TRIE_SUFFIXES], value, true);
    if (value->kind == DW_STRING && branch->openings)
        follow_infixes(index, branch, dw_value_str(*value));
    if (value->kind == DW_ENTITY && (branch->ancestors || branch->tries[DW_TRIE_TYPES]))
        visit_hierarchy(index, branch, value->uid);
}

// Shell sort: qsort may allocate, and the list is mostly short or nearly in order.
static void sort(struct dw_candidates list)
{
    size_t gap = 1;
    while (gap < list.count / 9)
        gap = gap * 3 + 1;
    for (; gap > 0; gap /= 3) {
        for (size_t i = gap; i < list.count; i++) {
            struct dw_candidate moved = list.items[i];
            size_t j = i;
            for (; j >= gap && list.items[j - gap].item > moved.item; j -= gap)
                list.items[j] = list.items[j - gap];
            list.items[j] = moved;
        }
    }
}

const struct dw_candidate *dw_index_lookup(struct dw_index *index, size_t *count)
{
    index->lookup++;
    index->found.count = 0;
    visit(index, &index->root);
    if (index->found.count > 1)
        sort(index->found);
    for (size_t i = 0; i < index->found.count; i++)
        index->seen[index->found.items[i].item / 64] = 0;
    *count = index->found.count;
    return index->found.items;
}
