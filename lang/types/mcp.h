// lang/types/mcp.h: an action schema from an MCP server's list of tools.
#pragma once

#include "base/buf.h"
#include "lang/diag.h"

// `manifest` is a `tools/list` reply, its result, a list of tools or one tool. Appends a schema, in
// Cedar's human syntax, that has been checked.
DW_MUST_CHECK bool dw_mcp_schema(const struct dw_source *manifest, struct dw_buf *out,
                                 struct dw_diags *diags);
