// engine/telemetry/otlp.h: records as OpenTelemetry's JSON, under the names that Strands Box uses.
#pragma once

#include "base/arena.h"
#include "base/buf.h"
#include "engine/store/entry.h"

// Gathers records. Zero it, then set the two ids.
struct dw_otlp {
    uint64_t box_id, run_id;
    struct dw_buf decisions, spans, notes; // Lists of JSON objects, without their brackets.
    struct dw_buf attributes;
    struct dw_arena values;
};

// A decision becomes a log record and a span, and a note a log record. Outcomes are left out.
void dw_otlp_add(struct dw_otlp *otlp, const struct dw_entry *entry);
// Moves what was gathered to `out`, as one export request a line.
void dw_otlp_finish(struct dw_otlp *otlp, struct dw_buf *out);
// Frees the memory; it can be used again.
void dw_otlp_free(struct dw_otlp *otlp);
