// lang/print/explain.h: a policy in Dogwood's fixed phrases, for a reviewer who does not write it.
#pragma once

#include "lang/policy.h"
#include "lang/print/phrase.h"

struct dw_explanation {
    const struct dw_phrase *preamble; // Whose past events count. NULL if that needs no saying.
    const struct dw_phrase **rules;
    size_t count;
};

// If `schema`, which may be NULL, has just one namespace, names are given without it.
// False if the arena runs out.
DW_MUST_CHECK bool dw_explain(struct dw_arena *arena, const struct dw_policy *policy,
                              const struct dw_schema *schema, const struct dw_event_schema *events,
                              struct dw_explanation *out);

// With no line end after the last row.
void dw_explanation_print(struct dw_buf *out, struct dw_explanation explanation);
// `{preamble, rules}`
json_t *dw_explanation_json(struct dw_explanation explanation);
