// lang/types/draft.h: a schema as written, in either syntax, before its names are resolved.
#pragma once

#include "lang/types/scan.h"
#include "lang/types/schema.h"

// A type's name, or an action's: then `id` is set, and `name` is empty unless a type was written.
struct dw_reference {
    struct dw_str name, id;
    struct dw_span span;
};

struct dw_references {
    struct dw_reference *items;
    size_t count;
};

enum dw_draft_form {
    DW_DRAFT_NAME,        // A common type, an entity type or a built-in one.
    DW_DRAFT_ENTITY_NAME, // JSON can insist on an entity type,
    DW_DRAFT_COMMON_NAME, // or rule one out.
    DW_DRAFT_SET,
    DW_DRAFT_RECORD,
};

struct dw_draft_type {
    enum dw_draft_form form;
    struct dw_reference reference; // Its span is set in every form.
    struct dw_draft_type *element;
    struct dw_draft_attribute {
        struct dw_str name;
        struct dw_draft_type *type;
        bool optional;
    } * attributes;
    size_t attribute_count;
};

enum dw_declaration_kind { DW_DECLARE_TYPE, DW_DECLARE_ENTITY, DW_DECLARE_ACTION };

struct dw_declaration {
    enum dw_declaration_kind kind;
    struct dw_str space, name;
    struct dw_span span;
    struct dw_draft_type *type; // The definition, shape or context. NULL for an empty record.
    struct dw_draft_type *tags;
    struct dw_value ids;
    struct dw_references parents, principals, resources;
};

struct dw_draft {
    struct dw_arena *arena;
    struct dw_diags *diags;
    struct dw_declaration *items;
    size_t count;
};

// Each adds the source's declarations.
DW_MUST_CHECK bool dw_draft_read_text(struct dw_draft *draft, const struct dw_source *source);
DW_MUST_CHECK bool dw_draft_read_json(struct dw_draft *draft, const struct dw_source *source);

const struct dw_schema *dw_draft_resolve(const struct dw_draft *draft);

// The last step of resolving: orders of entity types and of actions, from their `parents`.
DW_MUST_CHECK bool dw_schema_close(struct dw_arena *arena, struct dw_schema *schema,
                                   struct dw_error *err);
