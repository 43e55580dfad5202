// config/toml/parser.h: what the parts of the TOML reader share.
//
// The text is known to be UTF-8 with no NUL but the one that ends it, so looking ahead by
// comparing bytes one at a time never leaves it.
#pragma once

#include "base/buf.h"
#include "config/toml.h"

struct dw_toml_parser {
    struct dw_arena *arena;
    struct dw_error *err;
    const struct dw_toml_file *file;
    const char *at;
    struct dw_buf scratch;
};

// The span from `start` to the cursor.
struct dw_toml_span dw_toml_span_from(const struct dw_toml_parser *parser, const char *start);
// Both return false. The second says that `wanted` is missing at the cursor, or why.
bool dw_toml_refuse(struct dw_toml_parser *parser, struct dw_toml_span span, const char *message);
bool dw_toml_expected(struct dw_toml_parser *parser, const char *wanted);

// Consumes one line ending, if the cursor is at one.
bool dw_toml_skip_newline(struct dw_toml_parser *parser);
// The cursor is at the opening quote.
bool dw_toml_scan_string(struct dw_toml_parser *parser, bool may_span_lines, struct dw_str *out);
// A boolean, number, date or time.
bool dw_toml_scan_scalar(struct dw_toml_parser *parser, struct dw_toml *node);

static inline bool dw_toml_is_control(char byte)
{
    return ((unsigned char)byte < 0x20 && byte != '\t') || byte == 0x7f;
}
