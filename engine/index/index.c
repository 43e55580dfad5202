#include "engine/index/index.h"

#include "engine/index/trie.h"
#include "lang/bytecode/intern.h"

struct candidates {
    struct dw_candidate *items;
    size_t count;
};

// Where the guards on the way from the root have matched.
struct node {
    struct candidates ready;
    struct branch *branches;
};

// One key of a branch. Those with the same bytes are chained.
struct edge {
    struct dw_key key;
    struct edge *next;
    struct node node;
};

// The guards that test one probe in one way.
struct branch {
    struct branch *next;
    uint32_t probe;
    enum dw_kind needs;
    bool ancestors;
    struct dw_trie values, suffixes, types;
    struct candidates below; // For when the probe has an error.
};

struct probe_result {
    uint64_t lookup;
    struct dw_value value;
    bool ok;
};

struct dw_index {
    struct dw_arena *arena;
    struct dw_index_source source;
    struct node root;
    struct dw_interner branch_numbers;
    struct branch **branches;
    size_t branch_count;

    uint64_t lookup; // Counts lookups, so that nothing has to be cleared between them.
    struct probe_result *probes;
    uint64_t *seen;
    struct candidates found;
};

struct dw_index *dw_index_new(struct dw_arena *arena, size_t item_count, size_t probe_count,
                              struct dw_index_source source)
{
    struct dw_index *index = DW_NEW(arena, struct dw_index);
    if (!index)
        return NULL;
    index->arena = arena;
    index->source = source;
    index->probes = DW_NEW_ARRAY(arena, struct probe_result, probe_count);
    index->seen = DW_NEW_ARRAY(arena, uint64_t, item_count);
    index->found.items = DW_NEW_ARRAY(arena, struct dw_candidate, item_count);
    return index->probes && index->seen && index->found.items ? index : NULL;
}

// Values of different kinds or entity types may share these bytes; `same_sort` tells them apart.
static struct dw_str bytes_of(const struct dw_value *value)
{
    if (value->kind == DW_STRING)
        return dw_value_str(*value);
    if (value->kind == DW_ENTITY)
        return value->uid->id;
    return (struct dw_str){ (const char *)&value->number, sizeof(value->number) };
}

static bool same_sort(const struct dw_value *a, const struct dw_value *b)
{
    return a->kind == b->kind && (a->kind != DW_ENTITY || dw_same_text(a->uid->type, b->uid->type));
}

static bool list_add(struct dw_index *index, struct candidates *list, struct dw_candidate candidate)
{
    if (list->count > 0 && list->items[list->count - 1].item == candidate.item)
        return true;
    struct dw_candidate *slot = DW_PUSH(index->arena, list->items, list->count);
    if (slot)
        *slot = candidate;
    return slot != NULL;
}

static struct branch *branch_for(struct dw_index *index, struct node *node,
                                 const struct dw_guard *guard)
{
    // A node mostly has one branch, but it can have one for every item.
    struct branch *first = node->branches;
    if (first && first->probe == guard->probe && first->needs == guard->needs &&
        first->ancestors == guard->ancestors)
        return first;
    uint64_t key[] = { (uintptr_t)node, guard->probe, guard->needs * 2U + guard->ancestors };
    uint32_t number;
    if (!dw_intern(&index->branch_numbers, index->arena,
                   (struct dw_str){ (const char *)key, sizeof(key) }, &number))
        return NULL;
    if (number < index->branch_count)
        return index->branches[number];

    struct branch *branch = DW_NEW(index->arena, struct branch);
    struct branch **slot =
        branch ? DW_PUSH(index->arena, index->branches, index->branch_count) : NULL;
    if (!slot)
        return NULL;
    *branch = (struct branch){
        .next = first, .probe = guard->probe, .needs = guard->needs, .ancestors = guard->ancestors
    };
    return *slot = node->branches = branch;
}

static struct node *node_for(struct dw_index *index, struct branch *branch,
                             const struct dw_key *key)
{
    struct dw_trie *trie = key->match == DW_KEY_SUFFIX ? &branch->suffixes
                           : key->match == DW_KEY_TYPE ? &branch->types
                                                       : &branch->values;
    void **chain =
        dw_trie_place(trie, index->arena, bytes_of(&key->value), key->match == DW_KEY_SUFFIX);
    if (!chain)
        return NULL;
    for (struct edge *edge = *chain; edge; edge = edge->next) {
        if (edge->key.match == key->match && same_sort(&edge->key.value, &key->value))
            return &edge->node;
    }
    struct edge *edge = DW_NEW(index->arena, struct edge);
    if (!edge)
        return NULL;
    *edge = (struct edge){ .key = *key, .next = *chain };
    *chain = edge;
    return &edge->node;
}

static bool add_below(struct dw_index *index, struct node *node, struct dw_candidate candidate,
                      const struct dw_guard *guards, size_t count)
{
    if (count == 0)
        return list_add(index, &node->ready, candidate);
    struct branch *branch = branch_for(index, node, guards);
    if (!branch || !list_add(index, &branch->below, candidate))
        return false;
    candidate.resume = guards->resume;
    for (size_t i = 0; i < guards->key_count; i++) {
        struct node *child = node_for(index, branch, &guards->keys[i]);
        if (!child || !add_below(index, child, candidate, guards + 1, count - 1))
            return false;
    }
    return true;
}

bool dw_index_add(struct dw_index *index, uint32_t item, uint32_t start,
                  const struct dw_guard *guards, size_t count)
{
    // An item is entered once for each combination of keys. Leaving out the guards that would
    // multiply those too far keeps the tree's size linear in the policy's.
    enum { COMBINATIONS_PER_KEY = 8 };
    size_t used = 0, keys = 0, combinations = 1;
    for (; used < count; used++) {
        keys += guards[used].key_count;
        combinations *= guards[used].key_count;
        if (combinations > keys * COMBINATIONS_PER_KEY)
            break;
    }
    return add_below(index, &index->root, (struct dw_candidate){ item, start }, guards, used);
}

static void collect(struct dw_index *index, struct candidates list)
{
    for (size_t i = 0; i < list.count; i++) {
        uint64_t *seen = &index->seen[list.items[i].item];
        if (*seen != index->lookup)
            index->found.items[index->found.count++] = list.items[i];
        *seen = index->lookup;
    }
}

static void visit(struct dw_index *index, const struct node *node);

static inline void follow(struct dw_index *index, const struct dw_trie *trie,
                          const struct dw_value *value, bool backward)
{
    for (struct dw_str rest = bytes_of(value); trie; trie = dw_trie_next(trie, &rest, backward)) {
        for (const struct edge *edge = trie->payload; edge; edge = edge->next) {
            bool partial = edge->key.match == DW_KEY_PREFIX || edge->key.match == DW_KEY_SUFFIX;
            if ((partial || rest.len == 0) && same_sort(&edge->key.value, value))
                visit(index, &edge->node);
        }
    }
}

static bool is_empty(const struct dw_trie *trie)
{
    return trie->child_count == 0 && !trie->payload;
}

static void visit_branch(struct dw_index *index, const struct branch *branch)
{
    struct probe_result *result = &index->probes[branch->probe];
    if (result->lookup != index->lookup) {
        result->lookup = index->lookup;
        result->ok = index->source.probe(index->source.context, branch->probe, &result->value);
    }
    const struct dw_value *value = &result->value;
    if (!result->ok || (branch->needs != DW_NULL && value->kind != branch->needs)) {
        collect(index, branch->below);
        return;
    }
    follow(index, &branch->values, value, false);
    if (value->kind == DW_STRING && !is_empty(&branch->suffixes))
        follow(index, &branch->suffixes, value, true);
    if (value->kind != DW_ENTITY)
        return;
    if (!is_empty(&branch->types)) {
        struct dw_value type = dw_string(value->uid->type);
        follow(index, &branch->types, &type, false);
    }
    if (branch->ancestors) {
        struct dw_value ancestors = index->source.ancestors(index->source.context, value->uid);
        for (size_t i = 0; i < ancestors.len; i++)
            follow(index, &branch->values, &ancestors.items[i], false);
    }
}

static void visit(struct dw_index *index, const struct node *node)
{
    collect(index, node->ready);
    for (const struct branch *branch = node->branches; branch; branch = branch->next)
        visit_branch(index, branch);
}

// Shell sort: qsort may allocate, and the list is mostly short or nearly in order.
static void sort(struct candidates list)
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
    *count = index->found.count;
    return index->found.items;
}
