#include "lang/data/entities.h"

static int compare_to_entity(const void *uid, const void *entity)
{
    return dw_uid_compare(uid, &((const struct dw_entity_data *)entity)->uid);
}

static int compare_entities(const void *a, const void *b)
{
    return compare_to_entity(&((const struct dw_entity_data *)a)->uid, b);
}

static const struct dw_entity_data *find_own(const struct dw_entities *entities,
                                             const struct dw_uid *uid)
{
    if (!entities || entities->count == 0)
        return NULL;
    return bsearch(uid, entities->items, entities->count, sizeof(*entities->items),
                   compare_to_entity);
}

const struct dw_entity_data *dw_entities_find(const struct dw_entities *entities,
                                              const struct dw_uid *uid)
{
    const struct dw_entity_data *action = entities ? find_own(entities->actions, uid) : NULL;
    return action ? action : find_own(entities, uid);
}

static bool fail_on(const struct dw_uid *uid, const char *problem, struct dw_error *err)
{
    dw_autobuf struct dw_buf name = { 0 };
    dw_uid_print(&name, uid);
    return dw_fail(err, 0, "entity `%s` %s", dw_buf_text(&name), problem);
}

static void fill_absent_parts(struct dw_entity_data *entity)
{
    if (entity->attributes.kind == DW_NULL)
        entity->attributes = dw_record(NULL, 0);
    if (entity->tags.kind == DW_NULL)
        entity->tags = dw_record(NULL, 0);
    if (entity->parents.kind == DW_NULL)
        entity->parents = dw_set(NULL, 0);
    entity->ancestors = (struct dw_value){ 0 };
}

static bool drop_repeats(struct dw_entity_data *items, size_t *count, struct dw_error *err)
{
    size_t kept = 0;
    for (size_t i = 0; i < *count; i++) {
        fill_absent_parts(&items[i]);
        const struct dw_entity_data *last = kept ? &items[kept - 1] : NULL;
        if (!last || !dw_uid_equal(&last->uid, &items[i].uid))
            items[kept++] = items[i];
        else if (!dw_value_equal(last->attributes, items[i].attributes) ||
                 !dw_value_equal(last->tags, items[i].tags) ||
                 !dw_value_equal(last->parents, items[i].parents))
            return fail_on(&last->uid, "is given twice", err);
    }
    *count = kept;
    return true;
}

// A depth-first walk with its own stack, since a hierarchy may be of any depth.
struct closure {
    struct dw_arena *arena;
    const struct dw_entities *store;
    struct dw_entity_data *items;
    size_t *stack;
    size_t *next_parent; // Per entity; non-zero while it is on the stack.
    size_t pairs;
    struct dw_error *err;
};

// Every parent's ancestors are known.
static bool gather_ancestors(struct closure *closure, struct dw_entity_data *entity)
{
    struct dw_value parents = entity->parents;
    size_t count = parents.len;
    for (size_t i = 0; i < parents.len; i++) {
        const struct dw_entity_data *parent =
            dw_entities_find(closure->store, parents.items[i].uid);
        count += parent ? parent->ancestors.len : 0;
    }
    entity->ancestors = parents;
    if (count == parents.len)
        return true;
    closure->pairs += count;
    if (closure->pairs > DW_ANCESTRY_MAX)
        return dw_fail(closure->err, 0,
                       "the hierarchy has more than %d pairs of entity and ancestor",
                       DW_ANCESTRY_MAX);

    struct dw_value *all = DW_NEW_ARRAY(closure->arena, struct dw_value, count);
    if (!all)
        return dw_fail_memory(closure->err);
    count = 0;
    for (size_t i = 0; i < parents.len; i++) {
        const struct dw_entity_data *parent =
            dw_entities_find(closure->store, parents.items[i].uid);
        // Put in its place, so that the set of an only parent needs no sorting.
        size_t place = count++;
        for (size_t j = 0; parent && j < parent->ancestors.len; j++) {
            struct dw_value ancestor = parent->ancestors.items[j];
            bool precedes = place + 1 == count && dw_value_compare(ancestor, parents.items[i]) < 0;
            all[precedes ? place++ : count] = ancestor;
            count++;
        }
        all[place] = parents.items[i];
    }
    entity->ancestors = dw_set(all, count);
    return true;
}

static bool close_from(struct closure *closure, size_t start)
{
    size_t depth = 0;
    closure->stack[depth++] = start;
    while (depth) {
        size_t at = closure->stack[depth - 1];
        struct dw_entity_data *entity = &closure->items[at];
        if (closure->next_parent[at] == entity->parents.len) {
            if (!gather_ancestors(closure, entity))
                return false;
            depth--;
            continue;
        }
        const struct dw_uid *uid = entity->parents.items[closure->next_parent[at]++].uid;
        const struct dw_entity_data *parent = dw_entities_find(closure->store, uid);
        if (!parent || parent->ancestors.kind != DW_NULL)
            continue;
        size_t index = (size_t)(parent - closure->items);
        if (closure->next_parent[index])
            return fail_on(uid, "is its own ancestor", closure->err);
        closure->stack[depth++] = index;
    }
    return true;
}

const struct dw_entities *dw_entities_new(struct dw_arena *arena, struct dw_entity_data *items,
                                          size_t count, const struct dw_entities *actions,
                                          struct dw_error *err)
{
    if (count > 1)
        qsort(items, count, sizeof(*items), compare_entities);
    if (!drop_repeats(items, &count, err))
        return NULL;
    struct dw_entities *store = DW_NEW(arena, struct dw_entities);
    dw_autofree size_t *scratch = calloc(2 * count + 1, sizeof(size_t));
    if (!store || !scratch) {
        dw_error_set(err, ENOMEM, "store the entities");
        return NULL;
    }
    *store = (struct dw_entities){ items, count, actions };
    struct closure closure = { arena, store, items, scratch, scratch + count, 0, err };
    for (size_t i = 0; i < count; i++) {
        if (items[i].ancestors.kind == DW_NULL && !close_from(&closure, i))
            return NULL;
    }
    return store;
}
