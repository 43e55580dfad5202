// base/text.h: text that people wrote, or that people will read.
#pragma once

#include <stdint.h>

#include "base/buf.h"
#include "base/str.h"

// Decodes the first character and returns its size in bytes, or 0 if it is not strict UTF-8.
size_t dw_utf8_decode(struct dw_str text, uint32_t *code_point);
// The length of the longest prefix that is strict UTF-8.
size_t dw_utf8_valid_prefix(struct dw_str text);
// `code_point` must be a Unicode scalar value.
void dw_utf8_encode(struct dw_buf *out, uint32_t code_point);

// Appends `text` for a terminal: control characters, direction overrides and broken UTF-8 are
// written as \xNN or \u{N}, so a hostile file name cannot move the cursor or forge a line.
void dw_text_escape(struct dw_buf *out, struct dw_str text);

// Finds a "did you mean": set `wanted`, offer every candidate, then read `best`, whose data is
// NULL if none was close.
struct dw_nearest {
    struct dw_str wanted, best;
    size_t distance;
};
void dw_nearest_offer(struct dw_nearest *nearest, struct dw_str candidate);
