#include "cli/scenario/words.h"

#include "base/text.h"

static const char *cursor(const struct dw_statement *statement)
{
    return statement->source->text.data + statement->offset;
}

static void skip(struct dw_statement *statement, size_t len)
{
    statement->offset += (uint32_t)len;
}

static struct dw_span span_from(const struct dw_statement *statement, uint32_t start)
{
    return (struct dw_span){ statement->source, start, statement->offset };
}

static const char *read_quoted(struct dw_statement *statement)
{
    uint32_t start = statement->offset++;
    dw_autobuf struct dw_buf text = { 0 };
    for (const char *at; *(at = cursor(statement)) != '"'; skip(statement, 1)) {
        if (*at == '\0' || *at == '\n') {
            dw_diag_error(statement->diags, span_from(statement, start), "the quote is not closed");
            return NULL;
        }
        size_t escaped = at[0] == '\\' && (at[1] == '"' || at[1] == '\\');
        skip(statement, escaped);
        dw_buf_add_char(&text, at[escaped]);
    }
    skip(statement, 1);
    statement->arena->failed |= text.failed;
    return dw_arena_copy(statement->arena, dw_buf_str(&text));
}

static const char *read_bare(struct dw_statement *statement)
{
    struct dw_str word = { cursor(statement), strcspn(cursor(statement), " \t\r\n;") };
    uint32_t start = statement->offset;
    uint32_t first = 0;
    skip(statement, word.len);
    dw_utf8_decode(word, &first);
    bool curly = first >= 0x2018 && first <= 0x201f;
    if (!curly && !memmem(word.data, word.len, "\u00a0", 2))
        return dw_arena_copy(statement->arena, word);
    dw_diag_error(statement->diags, span_from(statement, start), "this has %s",
                  curly ? "a curly quote" : "a non-breaking space");
    dw_diag_help(statement->diags, "use %s", curly ? "a straight one: \"" : "a plain one");
    return NULL;
}

static bool read_word(struct dw_statement *statement)
{
    uint32_t start = statement->offset;
    bool quoted = *cursor(statement) == '"';
    const char *text = quoted ? read_quoted(statement) : read_bare(statement);
    struct dw_word *word =
        text ? DW_PUSH(statement->arena, statement->words, statement->count) : NULL;
    if (!word)
        return false;
    *word = (struct dw_word){ text, span_from(statement, start), quoted };
    statement->span = span_from(statement, statement->words[0].span.start);
    return true;
}

struct dw_str dw_statement_rest(struct dw_statement *statement)
{
    skip(statement, strspn(cursor(statement), " \t"));
    struct dw_str rest = { cursor(statement), strcspn(cursor(statement), "\n") };
    skip(statement, rest.len);
    while (rest.len > 0 && strchr(" \t\r", rest.data[rest.len - 1]))
        rest.len--;
    return rest;
}

bool dw_statement_read(struct dw_statement *statement)
{
    statement->words = NULL;
    statement->count = statement->next = 0;
    skip(statement, strspn(cursor(statement), " \t\r\n;"));
    if (*cursor(statement) == '\0')
        return false;
    while (!strchr("\n;", *cursor(statement)) && !dw_statement_at(statement, "scenario")) {
        bool comment = *cursor(statement) == '#';
        if (comment || !read_word(statement)) {
            statement->count = comment ? statement->count : 0;
            dw_statement_rest(statement);
        }
        skip(statement, strspn(cursor(statement), " \t\r"));
    }
    return true;
}

const struct dw_word *dw_statement_take(struct dw_statement *statement)
{
    return statement->next < statement->count ? &statement->words[statement->next++] : NULL;
}

bool dw_statement_at(const struct dw_statement *statement, const char *keyword)
{
    return statement->next < statement->count && !statement->words[statement->next].quoted &&
           strcmp(statement->words[statement->next].text, keyword) == 0;
}

bool dw_statement_accept(struct dw_statement *statement, const char *keyword)
{
    bool found = dw_statement_at(statement, keyword);
    statement->next += found;
    return found;
}

bool dw_statement_expected(struct dw_statement *statement, const char *wanted)
{
    struct dw_span span = { statement->source, statement->span.end, statement->span.end };
    if (statement->next < statement->count)
        span = statement->words[statement->next].span;
    dw_diag_error(statement->diags, span, "expected %s", wanted);
    return false;
}
