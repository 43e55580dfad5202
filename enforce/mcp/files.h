// enforce/mcp/files.h: what a box keeps about its MCP servers, in box_dir/private/mcp.
//
// The run reads a server's files afresh whenever it lists its tools, so `dwbox mcp accept` needs no
// word with the run, and works between runs too.
#pragma once

#include <jansson.h>

#include "base/error.h"

#define DW_MCP_ACCEPTED "accepted"
#define DW_MCP_HELD "held"

// Tool definitions by name; `kind` is one of the two above. No file is an empty object.
json_t *dw_mcp_tools_read(const char *box_dir, const char *server, const char *kind,
                          struct dw_error *err);
DW_MUST_CHECK bool dw_mcp_tools_write(const char *box_dir, const char *server, const char *kind,
                                      const json_t *tools, struct dw_error *err);

// `*lock_fd`, -1 at first, gets a lock that shows the status to be of a live run. A status that
// cannot be written is no reason to end the run.
void dw_mcp_status_write(const char *box_dir, const json_t *rows, int *lock_fd);
// NULL if the box is not running.
json_t *dw_mcp_status_read(const char *box_dir);
