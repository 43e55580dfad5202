// cli/scenario/words.h: a scenario file as statements, each a list of words.
#pragma once

#include "cli/scenario/script.h"

struct dw_word {
    const char *text;
    struct dw_span span;
    bool quoted; // And so never a keyword.
};

struct dw_statement {
    struct dw_arena *arena;
    struct dw_diags *diags;
    const struct dw_source *source;
    uint32_t offset; // Where the next statement starts.
    struct dw_word *words;
    size_t count, next;
    struct dw_span span;
};

// Reads up to the next `;` or the end of the line; for a `scenario`, only that word. False at the
// end of the file. After an error the statement has no words.
bool dw_statement_read(struct dw_statement *statement);
// The rest of the line as it is written.
struct dw_str dw_statement_rest(struct dw_statement *statement);

// NULL if there is none left.
const struct dw_word *dw_statement_take(struct dw_statement *statement);
bool dw_statement_at(const struct dw_statement *statement, const char *keyword);
bool dw_statement_accept(struct dw_statement *statement, const char *keyword);
// Reports that `wanted` is missing at the next word, and returns false.
bool dw_statement_expected(struct dw_statement *statement, const char *wanted);

// step.c
DW_MUST_CHECK bool dw_statement_step(struct dw_statement *statement, struct dw_scenario_step *step);
