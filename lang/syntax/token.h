// lang/syntax/token.h: the tokens of a policy.
//
// Dogwood reserves almost no word: `count` may be a variable and `when` an attribute. The scanner
// reports every keyword, and the token stream turns one back into a name where its neighbours
// show that it is one. That keeps the grammar LR(1).
#pragma once

#include "lang/diag.h"
#include "lang/syntax/grammar.h"

struct dw_token {
    int kind; // A DW_T_ constant of the grammar.
    uint32_t start, end;
    bool is_word;
};

// The first token at or after `offset`, past blanks and comments.
struct dw_token dw_token_scan(struct dw_str text, uint32_t offset);

struct dw_tokens {
    struct dw_str text;
    struct dw_token before, current, after;
    bool after_field_dot;   // `current` is a `.` that a name follows, not the one of a binder.
    bool opens_temporal;    // The next `{` starts a temporal block.
    size_t temporal_braces; // Above zero inside one.
    bool in_temporal;       // `current` is in one, or is its closing brace.
    // A policy for another engine may have its own macro called `ever`.
    enum { DW_EVER_UNKNOWN, DW_EVER_OPERATOR, DW_EVER_MACRO } ever;
};

// Starts, or starts again, at `offset`, outside any temporal block.
void dw_tokens_seek(struct dw_tokens *tokens, uint32_t offset);
// Moves on, and returns the new `current`.
struct dw_token dw_tokens_next(struct dw_tokens *tokens);

static inline struct dw_str dw_token_text(struct dw_str text, struct dw_token token)
{
    return (struct dw_str){ text.data + token.start, token.end - token.start };
}
