// lang/data/entities.h: an immutable store of entities, with their hierarchy closed.
#pragma once

#include "base/error.h"
#include "lang/value.h"

// The most pairs of an entity and an ancestor in one store.
enum { DW_ANCESTRY_MAX = 4000000 };

struct dw_entity_data {
    struct dw_uid uid;
    struct dw_value attributes, tags; // Records.
    struct dw_value ancestors;        // A set of entities: parents, their parents, and so on.
    struct dw_value parents;          // The direct ones, from which the store works out the rest.
};

struct dw_entities {
    const struct dw_entity_data *items; // Sorted by dw_uid_compare.
    size_t count;
    const struct dw_entities *actions;
};

// NULL if the store, which may be NULL, lacks the entity.
const struct dw_entity_data *dw_entities_find(const struct dw_entities *entities,
                                              const struct dw_uid *uid);

// Closes the hierarchy of `items`, of which it keeps and reorders the array. The store also holds
// the entities of `actions`, which may be NULL and which win over `items`. NULL for an entity given
// twice with different data, a cycle, or a hierarchy past DW_ANCESTRY_MAX.
const struct dw_entities *dw_entities_new(struct dw_arena *arena, struct dw_entity_data *items,
                                          size_t count, const struct dw_entities *actions,
                                          struct dw_error *err);
