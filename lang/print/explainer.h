// lang/print/explainer.h: what the parts of the explanation share.
#pragma once

#include "lang/print/explain.h"

#define DW_NO_SPAN ((struct dw_span){ 0 })

enum { DW_OUTER_NAMES_MAX = 64 };

struct dw_explainer {
    struct dw_arena *arena;
    struct dw_str dropped; // The namespace that names go without, with its `::`; or empty.
    // How the paths of this rule start, but for `input`. `input.x` is called x unless one is x.
    struct dw_str outer_names[DW_OUTER_NAMES_MAX];
    size_t outer_count;
    const struct dw_filter *filters;
};

// A comparison of a variable, which is said where an event's field binds the variable.
struct dw_filter {
    size_t slot;
    enum dw_operator op;
    const struct dw_phrase *bound;
    const struct dw_filter *outer;
};

struct dw_str dw_short_type(const struct dw_explainer *explainer, struct dw_str type);
// "a" or "an".
const char *dw_article(struct dw_str word);
void dw_say_uid(const struct dw_explainer *explainer, struct dw_draft *draft,
                const struct dw_uid *uid);
void dw_say_literal(const struct dw_explainer *explainer, struct dw_draft *draft,
                    struct dw_value value);
void dw_say_quoted(struct dw_draft *draft, struct dw_str text);
void dw_say_pattern(struct dw_draft *draft, const struct dw_pattern *pattern);
// A field of an event.
void dw_say_field(struct dw_explainer *explainer, struct dw_draft *draft, struct dw_names field);
// A part of the request being decided.
void dw_say_path(struct dw_explainer *explainer, struct dw_draft *draft, enum dw_variable root,
                 struct dw_names path);
void dw_say_binder(struct dw_draft *draft, const struct dw_binder *binder);
void dw_say_window(struct dw_draft *draft, const struct dw_cond *cond);
bool dw_names_are_same(struct dw_names a, struct dw_names b);

const struct dw_phrase *dw_explain_expr(struct dw_explainer *explainer, const struct dw_expr *expr);
// `past`: it is matched at an earlier event, not at the one being decided.
const struct dw_phrase *dw_explain_cond(struct dw_explainer *explainer, const struct dw_cond *cond,
                                        bool past);
const struct dw_phrase *dw_explain_term(struct dw_explainer *explainer, const struct dw_term *term,
                                        bool past);
// As a side of a comparison.
const struct dw_phrase *dw_explain_side(struct dw_explainer *explainer, const struct dw_term *term,
                                        bool past);

struct dw_noun_form {
    enum { DW_NOUN_ONE, DW_NOUN_BARE, DW_NOUN_PLURAL } number;
    const struct dw_cond *refers_to;    // A predicate that was just said, or NULL.
    const struct dw_argument *left_out; // Or NULL.
};
// "a Login request with …"
const struct dw_phrase *dw_explain_predicate(struct dw_explainer *explainer,
                                             const struct dw_cond *cond, struct dw_noun_form form);

bool dw_is_variable(const struct dw_term *term, const struct dw_binder *binder);
size_t dw_cond_uses(const struct dw_cond *cond, const struct dw_binder *binder);
// The variable of `P && tp(t)`, or NULL.
const struct dw_binder *dw_timepoint_of(const struct dw_cond *cond);
