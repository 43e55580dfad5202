// lang/data/entities.h: an immutable store of entities, with their hierarchy closed.
#pragma once

#include "lang/value.h"

struct dw_entities;

struct dw_entity_data {
    struct dw_uid uid;
    struct dw_value attributes, tags; // Records.
    struct dw_value ancestors;        // A set of entities: parents, their parents, and so on.
};

// NULL if the store, which may be NULL, lacks the entity.
const struct dw_entity_data *dw_entities_find(const struct dw_entities *entities,
                                              const struct dw_uid *uid);
