// lang/types/schema_print.h: a schema as text in either of Cedar's syntaxes.
//
// Common types are written out where they are used, and annotations are left out.
#pragma once

#include <jansson.h>

#include "lang/types/schema.h"

// Give `out` a limit: written out, a small schema can be very large.
void dw_schema_print(struct dw_buf *out, const struct dw_schema *schema);
// NULL if memory runs out, or past a million types.
json_t *dw_schema_to_json(const struct dw_schema *schema);
