// lang/data/trace.h: Dogwood's trace files, one event to a line.
#pragma once

#include "lang/diag.h"
#include "lang/event.h"

struct dw_schema;

struct dw_trace {
    struct dw_event *events; // An event's id is its position, from 0. Times are in seconds.
    size_t count;
};

// Reads the whole file. Each event's entities include the actions of `schema`, which may be NULL.
// The events borrow from `source`.
DW_MUST_CHECK bool dw_trace_parse(struct dw_arena *arena, const struct dw_source *source,
                                  const struct dw_schema *schema, struct dw_trace *out,
                                  struct dw_diags *diags);
