// config/egress/variables.h: the variables that point a box's programs at the gateway.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/str.h"

enum dw_variable_kind { DW_VARIABLE_PROXY, DW_VARIABLE_TRUST, DW_VARIABLE_FIXED };

struct dw_egress_variable {
    const char *name;
    enum dw_variable_kind kind;
    const char *value; // Of a fixed one.
};

// Ends with a NULL name.
const struct dw_egress_variable *dw_egress_variables(void);

// `name` may be followed by "=VALUE"; a pattern may end in `*`.
bool dw_variable_matches(struct dw_strings patterns, const char *name);
