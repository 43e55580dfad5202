// lang/print/format.h: one layout for policy files.
//
// It works on tokens, so it changes nothing but blanks and keeps every comment. Formatting its own
// output changes nothing.
#pragma once

#include "lang/diag.h"

// Appends the formatted text, with LF line ends. False, with findings, after a syntax error.
DW_MUST_CHECK bool dw_format(struct dw_buf *out, const struct dw_source *source,
                             struct dw_diags *diags);
