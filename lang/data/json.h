// lang/data/json.h: Cedar's JSON forms of values, entities and requests.
//
// A schema or a type, where one is given, says how to read the short forms of entities and of
// extension values. Results are copied into the arena.
#pragma once

#include "lang/event.h"
#include "lang/types/json_text.h"
#include "lang/types/schema.h"

// `type` may be NULL. It only guides the reading: dw_conform_value does the checking.
DW_MUST_CHECK bool dw_value_from_json(struct dw_arena *arena, const json_t *json,
                                      const struct dw_type *type, struct dw_value *out,
                                      struct dw_error *err);
// `{"type", "id"}`, alone or under "__entity", or Cedar text such as `User::"alice"`.
DW_MUST_CHECK bool dw_uid_from_json(struct dw_arena *arena, const json_t *json, struct dw_uid *out,
                                    struct dw_error *err);

// A list of entities. With a schema, which may be NULL, they are checked and its actions added.
const struct dw_entities *dw_entities_from_json(struct dw_arena *arena, const json_t *json,
                                                const struct dw_schema *schema,
                                                struct dw_error *err);
// The same for a file.
const struct dw_entities *dw_entities_parse(struct dw_arena *arena, const struct dw_source *source,
                                            const struct dw_schema *schema, struct dw_diags *diags);

// `{principal, action, resource, context}`. Sets those four in `out`, and leaves the rest.
// `schema` may be NULL; dw_conform_request checks the result against it.
DW_MUST_CHECK bool dw_request_from_json(struct dw_arena *arena, const json_t *json,
                                        const struct dw_schema *schema, struct dw_event *out,
                                        struct dw_error *err);
