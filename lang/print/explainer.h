// lang/print/explainer.h: what the two halves of the explanation share.
#pragma once

#include "lang/print/explain.h"

struct dw_explainer {
    struct dw_arena *arena;
    struct dw_outline outline;
    struct dw_buf line; // The one being written.
};

#define dw_say(explainer, ...) dw_buf_printf(&(explainer)->line, __VA_ARGS__)
void dw_say_end(struct dw_explainer *explainer, size_t depth, struct dw_span span);
// "is at most" and so on.
const char *dw_operator_words(enum dw_operator op);

void dw_explain_cond(struct dw_explainer *explainer, const struct dw_cond *cond, size_t depth);
