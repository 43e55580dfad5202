// lang/types/event_schema.h: the kinds of event, their fields and their pins.
//
// A declaration holds for every action. Its signature for one action is worked out on demand, so
// an event schema is independent of any action schema.
#pragma once

#include "lang/types/schema.h"

enum dw_event_field_kind {
    DW_FIELD_GROUP,     // fields
    DW_FIELD_SPREAD,    // `...inputs(A)` or `...outputs(A)`; its name is "input" or "output"
    DW_FIELD_PRINCIPAL, // principalType(A)
    DW_FIELD_RESOURCE,  // resourceType(A)
    DW_FIELD_NAMED,     // type_name
};

struct dw_event_field {
    enum dw_event_field_kind kind;
    struct dw_str name, type_name;
    struct dw_event_field *fields;
    size_t field_count;
    bool pinned;
};

// `pin field: … = root.path`
struct dw_pin {
    struct dw_names field;
    enum dw_variable root;
    struct dw_names path;
    bool symmetric; // It reads the bare principal or resource, or the context.
    struct dw_span span;
};

struct dw_event_kind {
    struct dw_str name;
    bool decides;
    struct dw_event_field root; // A group.
    struct dw_pin *pins;
    size_t pin_count;
};

struct dw_event_schema {
    struct dw_event_kind *kinds;
    size_t kind_count;
    // The partition key: a decision sees only events whose logged `field`s equal its own.
    struct dw_pin *key;
    size_t key_count;
    int64_t max_window, max_horizon; // Seconds. The horizon is 0 if there is no limit.
};

const struct dw_event_schema *dw_event_schema_parse(struct dw_arena *arena,
                                                    const struct dw_source *source,
                                                    struct dw_diags *diags);
// Dogwood's default, which gives each principal a history of its own.
const struct dw_event_schema *dw_event_schema_default(struct dw_arena *arena,
                                                      struct dw_diags *diags);
// The Box vocabulary's, which has no pins.
const struct dw_event_schema *dw_event_schema_box(struct dw_arena *arena, struct dw_diags *diags);

// NULL if there is none.
const struct dw_event_kind *dw_event_schema_kind(const struct dw_event_schema *events,
                                                 struct dw_str name);

// The type of a field that is no group. An unknown type name gives kind DW_NULL.
struct dw_type dw_event_field_type(const struct dw_schema *schema,
                                   const struct dw_schema_action *action,
                                   const struct dw_event_field *field);
// The record that a spread adds for this action, or NULL if it adds nothing.
const struct dw_attribute *dw_event_spread(const struct dw_schema_action *action,
                                           const struct dw_event_field *field);
// The member of a group, or NULL.
const struct dw_event_field *dw_event_member(const struct dw_event_field *group,
                                             struct dw_str name);
