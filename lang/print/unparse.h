// lang/print/unparse.h: a policy's tree as source text, with its macros expanded.
#pragma once

#include "lang/policy.h"

struct dw_lowering; // lang/print/lower.h

// With a `lowering` this writes plain Cedar, in which context attributes stand for temporal
// conditions and provider calls. With NULL it writes Dogwood.
void dw_rule_print(struct dw_buf *out, const struct dw_rule *rule,
                   const struct dw_lowering *lowering);

// A variable is written with its slot, as `n_0`, so that no two share a name.
void dw_cond_print(struct dw_buf *out, const struct dw_cond *cond);

// `a.b.c`
void dw_names_print(struct dw_buf *out, struct dw_names names);
// Whether Cedar takes it without quotes as an attribute's name.
bool dw_is_plain_name(struct dw_str name);
const char *dw_operator_spelling(enum dw_operator op);
const char *dw_variable_spelling(enum dw_variable variable);
