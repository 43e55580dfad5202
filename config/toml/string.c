// TOML's four kinds of string.
#include <ctype.h>

#include "base/text.h"
#include "config/toml/parser.h"

bool dw_toml_skip_newline(struct dw_toml_parser *parser)
{
    size_t carriage = parser->at[0] == '\r';
    if (parser->at[carriage] != '\n')
        return false;
    parser->at += carriage + 1;
    return true;
}

static bool scan_code_point(struct dw_toml_parser *parser, const char *start, size_t digits)
{
    uint32_t value = 0;
    for (size_t i = 0; i < digits; i++) {
        int c = (unsigned char)*parser->at;
        if (!isxdigit(c))
            return dw_toml_expected(parser, "a hexadecimal digit");
        value = value << 4 | (uint32_t)(isdigit(c) ? c - '0' : tolower(c) - 'a' + 10);
        parser->at++;
    }
    if (value > 0x10ffff || (value >= 0xd800 && value <= 0xdfff))
        return dw_toml_refuse(parser, dw_toml_span_from(parser, start), "no such character");
    dw_utf8_encode(&parser->scratch, value);
    return true;
}

// A backslash that ends a line drops all the white space after it.
static bool skip_continuation(struct dw_toml_parser *parser)
{
    const char *start = parser->at;
    bool ended = false;
    parser->at += strspn(parser->at, " \t");
    while (dw_toml_skip_newline(parser)) {
        ended = true;
        parser->at += strspn(parser->at, " \t");
    }
    if (!ended)
        parser->at = start;
    return ended;
}

static bool scan_escape(struct dw_toml_parser *parser, bool long_form)
{
    static const char names[] = "btnfr\"\\";
    static const char meanings[] = "\b\t\n\f\r\"\\";
    const char *start = parser->at++;
    if (long_form && skip_continuation(parser))
        return true;
    char name = *parser->at;
    if (name == 'u' || name == 'U') {
        parser->at++;
        return scan_code_point(parser, start, name == 'u' ? 4 : 8);
    }
    const char *known = name ? strchr(names, name) : NULL;
    if (!known)
        return dw_toml_refuse(parser, dw_toml_span_from(parser, start),
                              "unknown escape\nwrite \\\\ for a backslash, or use 'single quotes'");
    parser->at++;
    dw_buf_add_char(&parser->scratch, meanings[known - names]);
    return true;
}

// Up to two quotes just before the closing three belong to a long string.
static bool scan_quotes(struct dw_toml_parser *parser, char quote)
{
    size_t run = 0;
    while (run < 5 && parser->at[run] == quote)
        run++;
    bool closes = run >= 3;
    dw_buf_add(&parser->scratch, parser->at, closes ? run - 3 : run);
    parser->at += run;
    return closes;
}

static bool refuse_control(struct dw_toml_parser *parser, const char *start)
{
    struct dw_toml_span span = dw_toml_span_from(parser, start);
    if (*parser->at != '\0' && !dw_toml_skip_newline(parser))
        return dw_toml_refuse(parser, dw_toml_span_from(parser, parser->at),
                              "a control character in a string");
    bool curly = memmem(start, span.end - span.start, "\u201d", 3) ||
                 memmem(start, span.end - span.start, "\u2019", 3);
    return dw_toml_refuse(parser, span,
                          curly ? "the string is not closed\na curly quote does not close it"
                                : "the string is not closed");
}

static bool scan_body(struct dw_toml_parser *parser, const char *start, bool long_form)
{
    for (;;) {
        char c = *parser->at;
        if (c == *start && !long_form) {
            parser->at++;
            return true;
        }
        if (c == *start) {
            if (scan_quotes(parser, c))
                return true;
        } else if (c == '\\' && *start == '"') {
            if (!scan_escape(parser, long_form))
                return false;
        } else if (long_form && dw_toml_skip_newline(parser)) {
            dw_buf_add_char(&parser->scratch, '\n');
        } else if (dw_toml_is_control(c)) {
            return refuse_control(parser, start);
        } else {
            dw_buf_add_char(&parser->scratch, *parser->at++);
        }
    }
}

bool dw_toml_scan_string(struct dw_toml_parser *parser, bool may_span_lines, struct dw_str *out)
{
    const char *start = parser->at;
    bool long_form = may_span_lines && start[1] == start[0] && start[2] == start[0];
    parser->at += long_form ? 3 : 1;
    if (long_form)
        dw_toml_skip_newline(parser);
    dw_buf_clear(&parser->scratch);
    if (!scan_body(parser, start, long_form))
        return false;
    const char *copy = dw_arena_copy(parser->arena, dw_buf_str(&parser->scratch));
    if (!copy || parser->scratch.failed)
        return dw_fail_memory(parser->err);
    *out = (struct dw_str){ copy, parser->scratch.len };
    return true;
}
