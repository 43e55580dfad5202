// gateway/mcp/protocol/validate.h: JSON Schema, drafts 7 to 2020-12.
//
// The schema is as hostile as the value, so the work is bounded, and running out is a failure.
// `format`, `unevaluated*` and references that leave the document accept anything.
#pragma once

#include "gateway/mcp/protocol/json.h"

// `name` is what the error calls the value. A key that differs from a declared one only by case is
// refused too, since a rule and a server could disagree about it.
DW_MUST_CHECK bool dw_validate_json(const json_t *schema, const json_t *value, const char *name,
                                    struct dw_error *err);

// Whether `tool` is a definition that a call can be checked against.
DW_MUST_CHECK bool dw_validate_tool(const json_t *tool, struct dw_error *err);
