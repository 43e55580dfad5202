// base/variables.h: lists of NAME=VALUE strings.
#pragma once

#include "base/str.h"

// The value that the last mention gives `name`, or NULL.
static inline const char *dw_variables_get(struct dw_strings variables, const char *name)
{
    size_t len = strlen(name);
    for (size_t i = variables.count; i-- > 0;) {
        if (strncmp(variables.items[i], name, len) == 0 && variables.items[i][len] == '=')
            return variables.items[i] + len + 1;
    }
    return NULL;
}
