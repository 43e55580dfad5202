// Builds the tree from the top down, by sorting the entries on their next guard and then its keys.
#include "engine/index/tree.h"

enum { SPARE_EDGES = 200000 };

// An entry with one key of its next guard.
struct choice {
    enum dw_trie_kind trie;
    struct dw_str bytes;
    const struct dw_key *key;
    const struct dw_index_entry *entry;
};

static bool build_fork(struct dw_arena *arena, struct dw_index_entry *entries, size_t count,
                       struct dw_fork *out);

static int compare_numbers(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

// 0 for an entry that has no guard left.
static uint64_t branch_of(const struct dw_index_entry *entry)
{
    const struct dw_guard *guard = entry->guards;
    if (entry->guard_count == 0)
        return 0;
    return (guard->probe + UINT64_C(1)) << 16 | (uint64_t)guard->needs << 1 | guard->ancestors;
}

static int compare_entries(const void *a, const void *b)
{
    const struct dw_index_entry *left = a, *right = b;
    int order = compare_numbers(branch_of(left), branch_of(right));
    return order ? order : compare_numbers(left->candidate.item, right->candidate.item);
}

static char byte_at(const struct choice *choice, size_t depth)
{
    return choice->bytes
        .data[choice->trie == DW_TRIE_SUFFIXES ? choice->bytes.len - 1 - depth : depth];
}

static size_t shared_length(const struct choice *a, const struct choice *b, size_t depth)
{
    while (depth < a->bytes.len && depth < b->bytes.len && byte_at(a, depth) == byte_at(b, depth))
        depth++;
    return depth;
}

static int compare_bytes(const struct choice *a, const struct choice *b)
{
    if (a->trie != DW_TRIE_SUFFIXES)
        return dw_str_compare(a->bytes, b->bytes);
    size_t shared = shared_length(a, b, 0);
    if (shared < a->bytes.len && shared < b->bytes.len)
        return byte_at(a, shared) - byte_at(b, shared);
    return compare_numbers(a->bytes.len, b->bytes.len);
}

static int compare_choices(const void *a, const void *b)
{
    const struct choice *left = a, *right = b;
    int order = compare_numbers(left->trie, right->trie);
    if (order == 0)
        order = compare_bytes(left, right);
    if (order == 0)
        order = compare_numbers(left->key->match, right->key->match);
    return order ? order : dw_value_compare(left->key->value, right->key->value);
}

static bool list_candidates(struct dw_arena *arena, const struct dw_index_entry *entries,
                            size_t count, struct dw_candidates *out)
{
    *out = (struct dw_candidates){ DW_NEW_ARRAY(arena, struct dw_candidate, count), count };
    for (size_t i = 0; out->items && i < count; i++)
        out->items[i] = entries[i].candidate;
    return out->items != NULL;
}

// All the choices have the same key.
static struct dw_edge *build_edge(struct dw_arena *arena, const struct choice *choices,
                                  size_t count)
{
    const struct dw_key *key = choices->key;
    dw_autofree struct dw_index_entry *entries = calloc(count, sizeof(*entries));
    struct dw_edge *edge = entries ? DW_NEW(arena, struct dw_edge) : NULL;
    if (!edge)
        return NULL;
    edge->partial = key->match != DW_KEY_EQUAL && key->match != DW_KEY_TYPE;
    edge->kind = key->value.kind;
    if (edge->kind == DW_ENTITY) {
        edge->type = key->value.uid->type;
        edge->type.data = dw_arena_copy(arena, edge->type);
    }
    for (size_t i = 0; i < count; i++) {
        const struct dw_index_entry *entry = choices[i].entry;
        entries[i] = (struct dw_index_entry){ { entry->candidate.item, entry->guards->resume },
                                              entry->guards + 1,
                                              entry->guard_count - 1 };
    }
    return build_fork(arena, entries, count, &edge->fork) ? edge : NULL;
}

// A subtree that is still to be built: sorted choices that agree in their first `depth` bytes.
struct pending {
    const struct choice *choices;
    size_t count, depth;
    struct dw_trie **place;
};

static size_t run_of_byte(const struct choice *choices, size_t count, size_t depth)
{
    size_t run = 1;
    while (run < count && byte_at(&choices[run], depth) == byte_at(choices, depth))
        run++;
    return run;
}

static bool add_edges(struct dw_arena *arena, struct dw_trie *trie, const struct choice *choices,
                      size_t count)
{
    for (size_t i = 0, run; i < count; i += run) {
        for (run = 1; i + run < count && compare_choices(&choices[i], &choices[i + run]) == 0;)
            run++;
        struct dw_edge *edge = build_edge(arena, choices + i, run);
        if (!edge)
            return false;
        edge->next = trie->edges;
        trie->edges = edge;
    }
    return true;
}

// Builds one node, and adds its children to `stack`.
static bool build_trie_node(struct dw_arena *arena, struct pending work, struct dw_buf *stack)
{
    const struct choice *choices = work.choices;
    size_t end = shared_length(choices, &choices[work.count - 1], work.depth);
    size_t label_len = end - work.depth, ending = 0, child_count = 0;
    while (ending < work.count && choices[ending].bytes.len == end)
        ending++;
    for (size_t i = ending; i < work.count; i += run_of_byte(choices + i, work.count - i, end))
        child_count++;

    struct dw_trie *trie = dw_arena_array(arena, 1, sizeof(*trie) + label_len + child_count);
    if (!trie || !(trie->children = DW_NEW_ARRAY(arena, struct dw_trie *, child_count)))
        return false;
    *work.place = trie;
    trie->label_len = (uint32_t)label_len;
    size_t offset = choices->trie == DW_TRIE_SUFFIXES ? choices->bytes.len - end : work.depth;
    if (label_len > 0)
        memcpy(trie->bytes, choices->bytes.data + offset, label_len);
    for (size_t i = ending, run; i < work.count; i += run) {
        run = run_of_byte(choices + i, work.count - i, end);
        struct pending child = { choices + i, run, end + 1, &trie->children[trie->child_count] };
        trie->bytes[label_len + trie->child_count++] = byte_at(&choices[i], end);
        dw_buf_add(stack, &child, sizeof(child));
    }
    return !stack->failed && add_edges(arena, trie, choices, ending);
}

// A trie can be as deep as its longest key, so this keeps a stack of its own.
static bool build_trie(struct dw_arena *arena, struct pending work)
{
    dw_autobuf struct dw_buf stack = { 0 };
    while (build_trie_node(arena, work, &stack)) {
        if (stack.len == 0)
            return true;
        memcpy(&work, stack.data + stack.len - sizeof(work), sizeof(work));
        dw_buf_truncate(&stack, stack.len - sizeof(work));
    }
    return false;
}

static struct choice choose(const struct dw_index_entry *entry, const struct dw_key *key)
{
    static const enum dw_trie_kind tries[] = {
        [DW_KEY_EQUAL] = DW_TRIE_VALUES,    [DW_KEY_PREFIX] = DW_TRIE_VALUES,
        [DW_KEY_SUFFIX] = DW_TRIE_SUFFIXES, [DW_KEY_INFIX] = DW_TRIE_INFIXES,
        [DW_KEY_TYPE] = DW_TRIE_TYPES,
    };
    return (struct choice){ tries[key->match], dw_key_bytes(&key->value), key, entry };
}

static struct dw_openings *find_openings(struct dw_arena *arena, const struct choice *choices,
                                         size_t count)
{
    struct dw_openings *openings = DW_NEW(arena, struct dw_openings);
    for (size_t i = 0; openings && i < count; i++) {
        const uint8_t *key = (const uint8_t *)choices[i].bytes.data;
        uint8_t bit = (uint8_t)(1U << key[0] % 8);
        openings->first[key[0]] |= bit;
        if (choices[i].bytes.len > 1)
            openings->second[key[1]] |= bit;
        for (size_t any = 0; choices[i].bytes.len == 1 && any < DW_COUNT(openings->second); any++)
            openings->second[any] |= bit;
    }
    return openings;
}

// The next guards of all the entries belong to the same branch.
static struct dw_branch *build_branch(struct dw_arena *arena, const struct dw_index_entry *entries,
                                      size_t count)
{
    size_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += entries[i].guards->key_count;
    dw_autofree struct choice *choices = calloc(total + 1, sizeof(*choices));
    struct dw_branch *branch = choices ? DW_NEW(arena, struct dw_branch) : NULL;
    if (!branch)
        return NULL;
    const struct dw_guard *guard = entries->guards;
    *branch = (struct dw_branch){ .probe = guard->probe,
                                  .needs = guard->needs,
                                  .ancestors = guard->ancestors };
    for (size_t i = 0, made = 0; i < count; i++) {
        for (size_t j = 0; j < entries[i].guards->key_count; j++)
            choices[made++] = choose(&entries[i], &entries[i].guards->keys[j]);
    }
    qsort(choices, total, sizeof(*choices), compare_choices);
    for (size_t i = 0, run; i < total; i += run) {
        for (run = 1; i + run < total && choices[i + run].trie == choices[i].trie;)
            run++;
        struct pending root = { choices + i, run, 0, &branch->tries[choices[i].trie] };
        if (choices[i].trie == DW_TRIE_INFIXES)
            branch->openings = find_openings(arena, choices + i, run);
        if (!build_trie(arena, root))
            return NULL;
    }
    return list_candidates(arena, entries, count, &branch->below) ? branch : NULL;
}

static bool build_fork(struct dw_arena *arena, struct dw_index_entry *entries, size_t count,
                       struct dw_fork *out)
{
    if (count > 1)
        qsort(entries, count, sizeof(*entries), compare_entries);
    struct dw_branch **link = &out->branches;
    for (size_t i = 0, run; i < count; i += run) {
        for (run = 1; i + run < count && branch_of(&entries[i + run]) == branch_of(&entries[i]);)
            run++;
        if (entries[i].guard_count == 0) {
            if (!list_candidates(arena, entries, run, &out->ready))
                return false;
        } else if ((*link = build_branch(arena, entries + i, run))) {
            link = &(*link)->next;
        } else {
            return false;
        }
    }
    return true;
}

// An entry is in the tree once for each combination of keys, so the guards that would multiply
// those too far are left to the VM. `*spare` is how many more edges than keys the tree may yet
// have.
static size_t affordable_guards(const struct dw_index_entry *entry, size_t *spare)
{
    enum { EDGES_PER_KEY = 8 };
    size_t used = 0, keys = 0, combinations = 1, edges = 0, spent = 0;
    for (; used < entry->guard_count; used++) {
        keys += entry->guards[used].key_count;
        combinations *= entry->guards[used].key_count;
        edges += combinations;
        if (edges > keys * EDGES_PER_KEY || edges > keys + *spare)
            break;
        spent = edges > keys ? edges - keys : 0;
    }
    *spare -= spent;
    return used;
}

struct dw_index *dw_index_new(struct dw_arena *arena, struct dw_index_source source,
                              struct dw_index_entry *entries, size_t count)
{
    struct dw_index *index = DW_NEW(arena, struct dw_index);
    if (!index)
        return NULL;
    index->source = source;
    index->probes = DW_NEW_ARRAY(arena, struct dw_probe_result, source.probe_count);
    index->seen = DW_NEW_ARRAY(arena, uint64_t, source.item_count / 64 + 1);
    index->found.items = DW_NEW_ARRAY(arena, struct dw_candidate, source.item_count);
    size_t spare = SPARE_EDGES;
    for (size_t i = 0; i < count; i++)
        entries[i].guard_count = affordable_guards(&entries[i], &spare);
    return build_fork(arena, entries, count, &index->root) && !arena->failed ? index : NULL;
}
