// Runs the grammar over a file, and again after each syntax error.
#include "lang/syntax/reader.h"

int dw_grammar_lex(DW_GRAMMAR_STYPE *value, struct dw_range *range, struct dw_reader *reader)
{
    (void)value;
    if (reader->arena->failed)
        return DW_T_DW_GRAMMAR_error;
    if (reader->resume_in_rule) {
        reader->resume_in_rule = false;
        return DW_T_RESUME;
    }
    struct dw_token token = dw_tokens_next(&reader->tokens);
    *range = (struct dw_range){ token.start, token.end };
    return token.kind;
}

// Bison calls this only when its stack is full.
void dw_grammar_error(const struct dw_range *range, struct dw_reader *reader, const char *message)
{
    (void)message;
    dw_diag_error(reader->diags, ((struct dw_span){ reader->source, range->start, range->end }),
                  "this is nested too deeply");
}

static bool starts_line(struct dw_str text, uint32_t offset)
{
    return offset == 0 || text.data[offset - 1] == '\n' || text.data[offset - 1] == '\r';
}

static bool starts_clause(struct dw_token token, struct dw_token after)
{
    return (token.kind == DW_T_WHEN || token.kind == DW_T_UNLESS) &&
           (after.kind == DW_T_OPEN_BRACE || after.kind == DW_T_TEMPORAL ||
            after.kind == DW_T_GUARDRAILS);
}

static bool starts_item(struct dw_str text, int before, struct dw_token token,
                        struct dw_token after)
{
    switch (token.kind) {
    case DW_T_PERMIT:
    case DW_T_FORBID:
        return after.kind == DW_T_OPEN_PAREN;
    case DW_T_DEF:
        return after.kind == DW_T_CEDAR || after.kind == DW_T_TEMPORAL;
    case DW_T_IMPORT:
        return after.kind == DW_T_STRING;
    case DW_T_AT:
        return before == DW_T_SEMICOLON || starts_line(text, token.start);
    default:
        return token.is_word && before == DW_T_SEMICOLON && starts_line(text, token.start);
    }
}

// Skips to the next clause or item after `last_start`, which reading began at. False if there is
// none.
static bool recover(struct dw_reader *reader, uint32_t *last_start)
{
    struct dw_str text = reader->source->text;
    uint32_t from = reader->tokens.current.start;
    if (dw_reader_in_runaway_string(reader)) {
        from = reader->tokens.before.start;
        from += (uint32_t)strcspn(text.data + from, "\r\n");
    }

    int before = DW_T_END;
    struct dw_token token = dw_token_scan(text, from);
    while (token.kind != DW_T_END) {
        struct dw_token after = dw_token_scan(text, token.end);
        reader->resume_in_rule = starts_clause(token, after);
        if (token.start > *last_start &&
            (reader->resume_in_rule || starts_item(text, before, token, after))) {
            *last_start = token.start;
            dw_tokens_seek(&reader->tokens, token.start);
            return true;
        }
        // No later quote can close this one, and each would scan to the end again.
        if (token.kind == DW_T_STRAY && text.data[token.start] == '"')
            break;
        before = token.kind;
        token = after;
    }
    return false;
}

struct dw_node *dw_tree_read(struct dw_arena *arena, const struct dw_source *source,
                             bool ever_is_macro, struct dw_diags *diags)
{
    struct dw_reader reader = {
        .arena = arena,
        .source = source,
        .diags = diags,
        .tokens = { .text = source->text, .ever = ever_is_macro ? DW_EVER_MACRO : DW_EVER_UNKNOWN },
    };
    reader.items = dw_node_new(&reader, DW_NODE_GROUP, 0, (struct dw_range){ 0 });
    dw_tokens_seek(&reader.tokens, 0);
    uint32_t last_start = reader.tokens.after.start;
    while (dw_grammar_parse(&reader) != 0) {
        if (arena->failed || diags->errors >= DW_DIAGS_MAX || !recover(&reader, &last_start))
            break;
    }
    if (!arena->failed)
        return reader.items;

    struct dw_token token = reader.tokens.current;
    dw_diag_error(
        diags, ((struct dw_span){ source, token.start, token.end }),
        "the policy is too large: reading it to here takes all the memory that it may use");
    return NULL;
}
