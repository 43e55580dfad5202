// engine/provider/wire.h: the JSON lines that a provider's program reads and writes.
//
//   {"provider": "Scan::Secrets", "arguments": ["main"]}       a method adds "method" and "input"
//   {"result": {"hits": 0}}   or   {"error": "why"}
#pragma once

#include "engine/authorizer.h"
#include "lang/types/schema.h"

// Appends one line.
DW_MUST_CHECK bool dw_wire_write(struct dw_buf *out, const struct dw_provider_request *request,
                                 struct dw_error *err);

// `type` says where a string is a decimal. An enum stays its bare id.
DW_MUST_CHECK bool dw_wire_read(struct dw_arena *arena, struct dw_str line,
                                const struct dw_type *type, struct dw_value *out,
                                struct dw_error *err);
