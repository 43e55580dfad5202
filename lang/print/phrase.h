// lang/print/phrase.h: text as a tree of templates, which is how Dogwood gives an explanation.
#pragma once

#include <jansson.h>

#include "lang/diag.h"

enum dw_layout {
    DW_LAYOUT_INLINE,
    DW_LAYOUT_BLOCK,   // Each child starts a row. Text before the first is a heading above them.
    DW_LAYOUT_HANGING, // A block if some child needs several rows, else inline.
};

struct dw_phrase {
    const char *template; // `{n}` is a child, in order. The text's own braces are doubled.
    const struct dw_phrase **children;
    size_t count;
    struct dw_span span;
    enum dw_layout layout;
    bool is_tall; // It takes several rows.
};

// A phrase being written. Set `arena`, whose `failed` tells of any lack of memory.
struct dw_draft {
    struct dw_arena *arena;
    struct dw_buf template;
    const struct dw_phrase **children;
    size_t count;
};

// What is said is escaped for a terminal, so it cannot start a row.
void dw_say(struct dw_draft *draft, const char *format, ...) DW_PRINTF(2, 3);
// Says the text, and empties it.
void dw_say_buf(struct dw_draft *draft, struct dw_buf *text);
void dw_say_row_end(struct dw_draft *draft);
// Says what goes before item `index` of "a or b" and of "a, b, or c".
void dw_say_joint(struct dw_draft *draft, size_t index, size_t count, const char *word);
// Says `before`, and then leaves a place for the child.
void dw_say_child(struct dw_draft *draft, const char *before, const struct dw_phrase *child);
// Never NULL: without memory the phrase is empty.
const struct dw_phrase *dw_draft_end(struct dw_draft *draft, enum dw_layout layout,
                                     struct dw_span span);

const struct dw_phrase *dw_phrase_fence(struct dw_arena *arena, const char *before,
                                        const struct dw_phrase *inner, struct dw_span span);

// With no line end after the last row.
void dw_phrase_print(struct dw_buf *out, const struct dw_phrase *phrase);
// `{template, children, span, layout}`
json_t *dw_phrase_json(const struct dw_phrase *phrase);
