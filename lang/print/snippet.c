// Findings for a terminal: the place, the message, the line with a caret, and the hint.
#include <stdio.h>

#include "base/text.h"
#include "lang/diag.h"

// A longer line is cut to this many bytes on each side of the caret.
enum { CONTEXT_BYTES = 100 };

static bool ends_line(char byte)
{
    return byte == '\n' || byte == '\r';
}

static bool continues_character(char byte)
{
    return (byte & 0xc0) == 0x80;
}

// The cells that a character takes, near enough to keep the caret under its target.
static size_t cells_of(uint32_t c)
{
    if ((c >= 0x300 && c <= 0x36f) || (c >= 0xfe00 && c <= 0xfe0f))
        return 0;
    bool wide = (c >= 0x1100 && c <= 0x115f) || (c >= 0x2e80 && c <= 0xa4cf) ||
                (c >= 0xac00 && c <= 0xd7a3) || (c >= 0xf900 && c <= 0xfaff) ||
                (c >= 0xff00 && c <= 0xff60) || (c >= 0x1f300 && c <= 0x1faff) ||
                (c >= 0x20000 && c <= 0x3fffd);
    return wide ? 2 : 1;
}

// Returns the cells that it filled.
static size_t print_source_text(struct dw_buf *out, struct dw_str text)
{
    size_t start = out->len;
    for (size_t from = 0, at = 0; at <= text.len; at++) {
        if (at < text.len && text.data[at] != '\t')
            continue;
        dw_text_escape(out, (struct dw_str){ text.data + from, at - from });
        if (at < text.len)
            dw_buf_add_text(out, "    ");
        from = at + 1;
    }

    size_t cells = 0;
    for (size_t at = start; at < out->len;) {
        uint32_t character = 0;
        size_t size = dw_utf8_decode((struct dw_str){ out->data + at, out->len - at }, &character);
        cells += cells_of(character);
        at += size ? size : 1;
    }
    return cells;
}

static void print_snippet(struct dw_buf *out, struct dw_span span, uint32_t line)
{
    const char *text = span.source->text.data;
    size_t len = span.source->text.len, from = span.start, to = span.start;
    while (from > 0 && !ends_line(text[from - 1]) &&
           (span.start - from < CONTEXT_BYTES || continues_character(text[from])))
        from--;
    while (to < len && !ends_line(text[to]) &&
           (to - span.start < CONTEXT_BYTES || continues_character(text[to])))
        to++;
    size_t end = span.end < to ? span.end : to;

    int margin = snprintf(NULL, 0, "  %u", line);
    dw_buf_printf(out, "  %u | ", line);
    size_t before = 0;
    if (from > 0 && !ends_line(text[from - 1]))
        before += print_source_text(out, DW_STR("..."));
    before += print_source_text(out, (struct dw_str){ text + from, span.start - from });
    size_t marked = print_source_text(out, (struct dw_str){ text + span.start, end - span.start });
    print_source_text(out, (struct dw_str){ text + end, to - end });
    if (to < len && !ends_line(text[to]))
        dw_buf_add_text(out, "...");

    dw_buf_printf(out, "\n%*s | %*s^", margin, "", (int)before, "");
    for (size_t i = 1; i < marked; i++)
        dw_buf_add_char(out, '^');
    dw_buf_add_char(out, '\n');
}

void dw_diag_print(struct dw_buf *out, const struct dw_diag *diag)
{
    struct dw_position position = { 0 };
    if (diag->span.source) {
        position = dw_source_position(diag->span.source, diag->span.start);
        dw_text_escape(out, dw_str_of(diag->span.source->name));
        dw_buf_printf(out, ":%u:%u: ", position.line, position.column);
    }
    dw_buf_printf(out, "%s: ", dw_severity_name(diag->severity));
    dw_text_escape(out, dw_str_of(diag->message));
    if (diag->code)
        dw_buf_printf(out, " [%s]", diag->code);
    dw_buf_add_char(out, '\n');
    if (diag->span.source)
        print_snippet(out, diag->span, position.line);
    if (diag->help) {
        dw_buf_add_text(out, "help: ");
        dw_text_escape(out, dw_str_of(diag->help));
        dw_buf_add_char(out, '\n');
    }
}

void dw_diags_print(struct dw_buf *out, const struct dw_diags *diags)
{
    for (size_t i = 0; i < diags->count; i++)
        dw_diag_print(out, &diags->items[i]);
    if (diags->dropped > 0)
        dw_buf_printf(out, "note: %zu more not shown\n", diags->dropped);
}
