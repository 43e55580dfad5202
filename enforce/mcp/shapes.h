// enforce/mcp/shapes.h: JSON Schemas as Cedar types, and JSON as values of those types.
//
// Both come from one reading of the schema, so a value always has the type that was printed.
#pragma once

#include <jansson.h>

#include "base/error.h"
#include "lang/value.h"

// Appends a namespace with an action for each of `tools`, an object of definitions by name.
void dw_shapes_print(struct dw_buf *out, const char *namespace, const json_t *tools);

// Members that `schema` does not declare are left out. The value borrows from both. A NULL `json`
// is the empty object.
DW_MUST_CHECK bool dw_shapes_convert(struct dw_arena *arena, const json_t *schema,
                                     const json_t *json, struct dw_value *out,
                                     struct dw_error *err);
