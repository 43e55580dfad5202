// Works out the ancestors of a schema's actions and entity types.
#include "lang/data/entities.h"
#include "lang/types/draft.h"

static struct dw_entity_type *own(struct dw_schema *schema, const struct dw_entity_type *type)
{
    return &schema->entity_types[type - schema->entity_types];
}

// An action's type lists its ids, and is in the types of its actions' groups.
static bool describe_action_type(struct dw_arena *arena, struct dw_schema *schema,
                                 const struct dw_schema_action *action)
{
    struct dw_entity_type *type = own(schema, action->type);
    struct dw_value *ids = (struct dw_value *)type->ids.items;
    size_t count = type->ids.len;
    struct dw_value *id = DW_PUSH(arena, ids, count);
    if (!id)
        return false;
    *id = dw_string(action->uid.id); // In order, as the actions are.
    type->ids = (struct dw_value){ .kind = DW_SET, .len = (uint32_t)count, .items = ids };

    for (size_t i = 0; i < action->parents.len; i++) {
        const struct dw_entity_type *parent =
            dw_schema_entity_type(schema, action->parents.items[i].uid->type);
        if (dw_entity_types_contain(type->parents, parent))
            continue;
        const struct dw_entity_type **slot =
            DW_PUSH(arena, type->parents.items, type->parents.count);
        if (!slot)
            return false;
        *slot = parent;
    }
    return true;
}

static bool close_actions(struct dw_arena *arena, struct dw_schema *schema, struct dw_error *err)
{
    struct dw_entity_data *items = DW_NEW_ARRAY(arena, struct dw_entity_data, schema->action_count);
    if (!items)
        return dw_fail_memory(err);
    for (size_t i = 0; i < schema->action_count; i++) {
        items[i].uid = schema->actions[i].uid;
        items[i].parents = schema->actions[i].parents;
        if (!describe_action_type(arena, schema, &schema->actions[i]))
            return dw_fail_memory(err);
    }
    schema->action_entities = dw_entities_new(arena, items, schema->action_count, NULL, err);
    if (!schema->action_entities)
        return false;
    for (size_t i = 0; i < schema->action_count; i++)
        schema->actions[i].ancestors = items[i].ancestors;
    return true;
}

struct search {
    const struct dw_entity_type **found; // A queue that keeps what it has served.
    const struct dw_entity_type **last_seen_from;
    size_t steps;
};

// Entity types may form cycles, so each gets a breadth-first search of its own.
static size_t find_ancestors(struct search *search, const struct dw_schema *schema,
                             const struct dw_entity_type *type)
{
    size_t count = 0;
    for (size_t served = 0; served <= count; served++) {
        struct dw_entity_types parents = (served ? search->found[served - 1] : type)->parents;
        search->steps += parents.count;
        for (size_t i = 0; i < parents.count; i++) {
            const struct dw_entity_type **mark =
                &search->last_seen_from[parents.items[i] - schema->entity_types];
            if (*mark != type)
                search->found[count++] = parents.items[i];
            *mark = type;
        }
    }
    return count;
}

static bool close_entity_types(struct dw_arena *arena, struct dw_schema *schema,
                               struct dw_error *err)
{
    size_t total = schema->entity_type_count;
    dw_autofree const struct dw_entity_type **scratch = calloc(2 * total + 1, sizeof(*scratch));
    if (!scratch)
        return dw_fail_memory(err);
    struct search search = { scratch, scratch + total, 0 };
    for (size_t i = 0; i < total; i++) {
        struct dw_entity_type *type = &schema->entity_types[i];
        size_t count = find_ancestors(&search, schema, type);
        if (search.steps > DW_ANCESTRY_MAX)
            return dw_fail(err, 0, "the entity types have more than %d pairs of type and ancestor",
                           DW_ANCESTRY_MAX);
        type->ancestors.items = DW_NEW_ARRAY(arena, const struct dw_entity_type *, count);
        if (!type->ancestors.items)
            return dw_fail_memory(err);
        memcpy(type->ancestors.items, search.found, count * sizeof(*search.found));
        type->ancestors.count = count;
    }
    return true;
}

bool dw_schema_close(struct dw_arena *arena, struct dw_schema *schema, struct dw_error *err)
{
    return close_actions(arena, schema, err) && close_entity_types(arena, schema, err);
}
