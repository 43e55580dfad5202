// lang/print/explain.h: a policy in plain words, for a reviewer who does not write Dogwood.
//
// The explanation is an outline. Nesting, never word order, shows what belongs to what.
#pragma once

#include <jansson.h>

#include "lang/policy.h"

struct dw_outline {
    struct dw_outline_line {
        const char *text;
        size_t depth;
        struct dw_span span;
    } * lines;
    size_t count;
};

// The first line says whose events count, as `events` decides; each rule follows at depth 0.
// False if the arena runs out.
DW_MUST_CHECK bool dw_explain(struct dw_arena *arena, const struct dw_policy *policy,
                              const struct dw_event_schema *events, struct dw_outline *out);

void dw_outline_print(struct dw_buf *out, struct dw_outline outline);
// `{preamble, rules}`, each a tree of `{template, children, span, layout}`.
json_t *dw_outline_json(struct dw_outline outline);
