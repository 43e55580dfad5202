#include "lang/print/phrase.h"

#include "base/text.h"
#include "lang/print/findings.h"

void dw_say_buf(struct dw_draft *draft, struct dw_buf *text)
{
    dw_autobuf struct dw_buf escaped = { 0 };
    dw_text_escape(&escaped, dw_buf_str(text));
    draft->arena->failed |= text->failed || escaped.failed;
    for (size_t i = 0; i < escaped.len; i++) {
        if (escaped.data[i] == '{' || escaped.data[i] == '}')
            dw_buf_add_char(&draft->template, escaped.data[i]);
        dw_buf_add_char(&draft->template, escaped.data[i]);
    }
    dw_buf_free(text);
}

void dw_say(struct dw_draft *draft, const char *format, ...)
{
    struct dw_buf text = { 0 };
    va_list args;
    va_start(args, format);
    dw_buf_vprintf(&text, format, args);
    va_end(args);
    dw_say_buf(draft, &text);
}

void dw_say_row_end(struct dw_draft *draft)
{
    dw_buf_add_char(&draft->template, '\n');
}

void dw_say_joint(struct dw_draft *draft, size_t index, size_t count, const char *word)
{
    if (index > 0)
        dw_say(draft, "%s ", count > 2 ? "," : "");
    if (index > 0 && index + 1 == count)
        dw_say(draft, "%s ", word);
}

void dw_say_child(struct dw_draft *draft, const char *before, const struct dw_phrase *child)
{
    dw_say(draft, "%s", before);
    dw_buf_printf(&draft->template, "{%zu}", draft->count);
    const struct dw_phrase **slot = DW_PUSH(draft->arena, draft->children, draft->count);
    if (slot)
        *slot = child;
}

const struct dw_phrase *dw_draft_end(struct dw_draft *draft, enum dw_layout layout,
                                     struct dw_span span)
{
    static const struct dw_phrase empty = { .template = "" };
    struct dw_phrase *phrase = DW_NEW(draft->arena, struct dw_phrase);
    const char *template = dw_arena_copy(draft->arena, dw_buf_str(&draft->template));
    draft->arena->failed |= draft->template.failed;
    dw_buf_free(&draft->template);
    if (!phrase || !template || draft->arena->failed)
        return &empty;
    bool tall = layout == DW_LAYOUT_BLOCK;
    for (size_t i = 0; i < draft->count; i++)
        tall |= draft->children[i]->is_tall;
    *phrase = (struct dw_phrase){ template, draft->children, draft->count, span, layout, tall };
    return phrase;
}

const struct dw_phrase *dw_phrase_fence(struct dw_arena *arena, const char *before,
                                        const struct dw_phrase *inner, struct dw_span span)
{
    struct dw_draft draft = { .arena = arena };
    dw_say(&draft, "%s", before);
    dw_say_child(&draft, "(", inner);
    dw_say(&draft, ")");
    return dw_draft_end(&draft, DW_LAYOUT_INLINE, span);
}

// A block with no heading, such as "{0} and {1}".
static bool is_chain(const struct dw_phrase *phrase)
{
    return phrase->layout == DW_LAYOUT_BLOCK && strncmp(phrase->template, "{0}", 3) == 0;
}

// Prints a template up to its next child, and returns what follows that.
static const char *print_text(struct dw_buf *out, const char *text)
{
    for (; *text; text++) {
        if (text[0] == '{' && text[1] != '{')
            return strchr(text, '}') + 1;
        text += *text == '{' || *text == '}';
        dw_buf_add_char(out, *text);
    }
    return text;
}

static void start_row(struct dw_buf *out, size_t depth)
{
    if (dw_str_ends(dw_buf_str(out), DW_STR(" ")))
        dw_buf_truncate(out, out->len - 1);
    dw_buf_printf(out, "\n%*s", (int)depth * 2, "");
}

// `(a && b) && c` reads as `a && b && c` does.
static bool continues_chain(const struct dw_phrase *chain)
{
    const struct dw_phrase *first = chain->children[0];
    return is_chain(chain) && is_chain(first) &&
           strncmp(chain->template, first->template, strlen("{0} or")) == 0;
}

// Goes on from the end of `out`. The further rows of a chain stand at `depth`.
static void print_at(struct dw_buf *out, const struct dw_phrase *phrase, size_t depth)
{
    bool in_rows = phrase->is_tall && phrase->layout != DW_LAYOUT_INLINE;
    bool has_heading = in_rows && !is_chain(phrase);
    const char *rest = phrase->template;
    depth += has_heading;
    for (size_t i = 0; i < phrase->count && !out->failed; i++) {
        const struct dw_phrase *child = phrase->children[i];
        if (in_rows && i > 0) {
            start_row(out, depth);
            rest += *rest == ' ';
        }
        rest = print_text(out, rest);
        if (has_heading && i == 0)
            start_row(out, depth);
        bool is_level = has_heading || (i == 0 && continues_chain(phrase));
        print_at(out, child, depth + (is_chain(child) && !is_level));
    }
    print_text(out, rest);
}

void dw_phrase_print(struct dw_buf *out, const struct dw_phrase *phrase)
{
    print_at(out, phrase, 0);
}

json_t *dw_phrase_json(const struct dw_phrase *phrase)
{
    static const char *const layouts[] = { "Inline", "Block", "Hanging" };
    json_t *children = json_array();
    for (size_t i = 0; i < phrase->count; i++)
        dw_json_push(&children, dw_phrase_json(phrase->children[i]));
    json_t *span = phrase->span.source ? json_pack("[I,I]", (json_int_t)phrase->span.start,
                                                   (json_int_t)phrase->span.end)
                                       : json_null();
    return json_pack("{s:s,s:o,s:o,s:s}", "template", phrase->template, "children", children,
                     "span", span, "layout", layouts[phrase->layout]);
}
