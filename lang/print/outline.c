#include "base/text.h"
#include "lang/print/explain.h"
#include "lang/print/findings.h"

void dw_outline_print(struct dw_buf *out, struct dw_outline outline)
{
    for (size_t i = 0; i < outline.count; i++) {
        const struct dw_outline_line *line = &outline.lines[i];
        dw_buf_printf(out, "%s%*s", i > 0 && line->depth == 0 ? "\n" : "", (int)line->depth * 2,
                      "");
        dw_text_escape(out, dw_str_of(line->text));
        dw_buf_add_char(out, '\n');
    }
}

// Consumes the line at `*at` and those below it. In a template `{n}` is a child, so the text's own
// braces are doubled.
static json_t *phrase_json(struct dw_outline outline, size_t *at)
{
    const struct dw_outline_line *line = &outline.lines[(*at)++];
    dw_autobuf struct dw_buf template = { 0 };
    for (const char *byte = line->text; *byte; byte++)
        dw_buf_printf(&template, "%.*s%c", *byte == '{' || *byte == '}', byte, *byte);

    json_t *children = json_array();
    size_t count = 0;
    while (*at < outline.count && outline.lines[*at].depth > line->depth) {
        dw_buf_printf(&template, " {%zu}", count++);
        dw_json_push(&children, phrase_json(outline, at));
    }
    json_t *span = line->span.source ? json_pack("[I,I]", (json_int_t)line->span.start,
                                                 (json_int_t)line->span.end)
                                     : json_null();
    return json_pack("{s:o,s:o,s:o,s:s}", "template",
                     template.failed ? NULL : dw_json_text(dw_buf_str(&template)), "children",
                     children, "span", span, "layout", count > 0 ? "Block" : "Inline");
}

json_t *dw_outline_json(struct dw_outline outline)
{
    size_t at = 0;
    json_t *preamble = phrase_json(outline, &at), *rules = json_array();
    while (at < outline.count)
        dw_json_push(&rules, phrase_json(outline, &at));
    return json_pack("{s:o,s:o}", "preamble", preamble, "rules", rules);
}
