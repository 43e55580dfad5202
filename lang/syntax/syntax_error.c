// Puts a syntax error in the author's words.
#include "base/text.h"
#include "lang/syntax/lexical.h"
#include "lang/syntax/reader.h"

enum { QUOTED_BYTES = 40 };

struct mistake {
    struct dw_reader *reader;
    struct dw_expected expected;
    struct dw_token before, found;
    struct dw_str text; // Of `found`.
    bool temporal;
};

static bool expects(const struct mistake *mistake, const char *name)
{
    for (size_t i = 0; i < mistake->expected.count; i++) {
        if (strcmp(mistake->expected.names[i], name) == 0)
            return true;
    }
    return false;
}

static struct dw_str text_before(const struct mistake *mistake)
{
    return dw_token_text(mistake->reader->source->text, mistake->before);
}

static bool is_among(struct dw_str word, const char *words)
{
    struct dw_str rest = dw_str_of(words), listed;
    while (dw_str_split(&rest, ' ', &listed)) {
        if (dw_str_equal(listed, word))
            return true;
    }
    return false;
}

static const char *describe_operand(const struct mistake *mistake)
{
    if (expects(mistake, "permit") || expects(mistake, "def"))
        return "`permit` or `forbid`";
    if (!expects(mistake, "true"))
        return NULL;
    if (expects(mistake, "tp"))
        return "a condition";
    return mistake->temporal ? "a value" : "an expression";
}

static void describe_expected(struct dw_buf *out, const struct mistake *mistake)
{
    const char *operand =
        mistake->before.kind == DW_T_WITHIN ? "a length of time" : describe_operand(mistake);
    if (operand) {
        dw_buf_add_text(out, operand);
        return;
    }

    // Any operator could go on with an expression, so listing them would hide what is missing.
    const char *shown[8];
    size_t count = 0;
    for (size_t i = 0; i < mistake->expected.count && count < DW_COUNT(shown); i++) {
        const char *name = mistake->expected.names[i];
        if (!is_among(dw_str_of(name), "== != < <= > >= + - * && || guardrails"))
            shown[count++] = name;
    }
    if (count == 0)
        dw_buf_add_text(out, "a comparison");
    for (size_t i = 0; i < count; i++) {
        const char *separator = i == 0 ? "" : i + 1 < count ? ", " : " or ";
        const char *quote = strchr(shown[i], ' ') ? "" : "`";
        dw_buf_printf(out, "%s%s%s%s", separator, quote, shown[i], quote);
    }
}

static const char *hint_in_temporal(const struct mistake *mistake)
{
    int found = mistake->found.kind, before = mistake->before.kind;
    if (expects(mistake, "within"))
        return "say how far back to look, as in `within 10m`";
    if (before == DW_T_WITHIN)
        return "write a whole number and one of the units `s`, `m`, `h` and `d`, as in `90m`";
    if (before == DW_T_NAME && dw_str_is(text_before(mistake), "within"))
        return "only `formerly`, `previous` and `since` take a window";
    if (found == DW_T_OR || is_among(mistake->text, "or OR"))
        return "a temporal block has no \"or\"; write `when { temporal { … } || temporal { … } }`";
    if (expects(mistake, "tp") && !expects(mistake, "formerly") &&
        is_among(mistake->text, "! exists formerly previous ever"))
        return "put this condition in parentheses";
    if (found == DW_T_SINCE)
        return "`since` does not chain; add parentheses";
    if (before == DW_T_COMMA && is_among(mistake->text, "} ) ]"))
        return "a temporal block allows no trailing comma";
    if (before == DW_T_STRING && found == DW_T_OPEN_BRACE)
        return "name the kind of event first, as in `::request{ … }` or `::response{ … }`";
    if (expects(mistake, ":") && expects(mistake, "like"))
        return "write `field: value`, or `field like \"pattern\"`";
    if (is_among(mistake->text, "in has is like"))
        return "test this in a `when { … }` clause; a predicate takes `field like \"pattern\"`";
    if (is_among(mistake->text, "== != < <= > >=") && !expects(mistake, "true"))
        return "only values can be compared, two at a time";
    return NULL;
}

static const char *hint_in_cedar(const struct mistake *mistake)
{
    int found = mistake->found.kind, before = mistake->before.kind;
    if (is_among(mistake->text, "or OR |"))
        return "did you mean `||`?";
    if (found == DW_T_IF && expects(mistake, "true"))
        return "put the `if` in parentheses";
    if (found == DW_T_COLON && before == DW_T_NAME && expects(mistake, ")"))
        return "to test a type, write `principal is Type`";
    if (expects(mistake, ")") && is_among(mistake->text, "principal action resource"))
        return "is a `,` missing before this?";
    if (expects(mistake, "a string") && (before == DW_T_IMPORT || before == DW_T_OPEN_PAREN) &&
        found == DW_T_NAME)
        return "put it in double quotes";
    if (found == DW_T_OPEN_BRACE && before == DW_T_COLONS)
        return "write an entity as `Type::\"id\"`";
    if (found == DW_T_PRIVATE)
        return "a `$variable` belongs in the body of a `def temporal`";
    if (found == DW_T_CLOSE_BRACE && before == DW_T_OPEN_BRACE)
        return "a clause needs a condition; leave it out if there is none";
    if (is_among(mistake->text, "== != < <= > >= in"))
        return expects(mistake, "true") ? NULL : "comparisons do not chain; join them with `&&`";
    if ((found == DW_T_MINUS && before == DW_T_NOT) || (found == DW_T_NOT && before == DW_T_MINUS))
        return "add parentheses";
    if (before == DW_T_NAME && is_among(text_before(mistake), "formerly previous ever exists"))
        return "conditions on the past go in `when temporal { … }`";
    return NULL;
}

static const char *hint_for(const struct mistake *mistake)
{
    if (is_among(mistake->text, "= ==="))
        return expects(mistake, ":") ? "did you mean `:`?" : "did you mean `==`?";
    if (is_among(mistake->text, "!== <>"))
        return "did you mean `!=`?";
    if (is_among(mistake->text, "and AND &"))
        return "did you mean `&&`?";
    if (dw_str_is(mistake->text, "/*"))
        return "comments start with `//` and end with the line";
    if (is_among(mistake->text, "/ %"))
        return "there is no division; multiply the other side";
    if (expects(mistake, "permit") || expects(mistake, "def")) {
        if (is_among(mistake->text, "allow Allow"))
            return "did you mean `permit`?";
        if (is_among(mistake->text, "deny Deny"))
            return "did you mean `forbid`?";
        if (mistake->before.kind == DW_T_SEMICOLON && is_among(mistake->text, "when unless"))
            return "the `;` before this clause ends the rule; move it after the last clause";
    }
    return mistake->temporal ? hint_in_temporal(mistake) : hint_in_cedar(mistake);
}

static void suggest_keyword(const struct mistake *mistake)
{
    struct dw_nearest nearest = { .wanted = mistake->text };
    for (size_t i = 0; i < mistake->expected.count; i++) {
        struct dw_str name = dw_str_of(mistake->expected.names[i]);
        if (dw_is_identifier(name))
            dw_nearest_offer(&nearest, name);
    }
    if (expects(mistake, "def")) {
        dw_nearest_offer(&nearest, DW_STR("permit"));
        dw_nearest_offer(&nearest, DW_STR("forbid"));
    }
    if (!dw_str_equal(nearest.best, mistake->text))
        dw_diag_suggest(mistake->reader->diags, nearest.best);
}

// `formely within` fails at `within`, since the first word could be a variable.
static bool report_misspelt_operator(const struct mistake *mistake)
{
    const struct dw_source *source = mistake->reader->source;
    if (!mistake->temporal || mistake->before.kind != DW_T_NAME || !mistake->found.is_word)
        return false;
    struct dw_nearest nearest = { .wanted = text_before(mistake) };
    struct dw_str words = DW_STR("formerly previous ever count"), word;
    while (dw_str_split(&words, ' ', &word))
        dw_nearest_offer(&nearest, word);
    if (!nearest.best.data || dw_str_equal(nearest.best, nearest.wanted))
        return false;
    dw_diag_error(mistake->reader->diags,
                  ((struct dw_span){ source, mistake->before.start, mistake->before.end }),
                  "there is no operator `%.*s`", DW_STR_ARGS(nearest.wanted));
    dw_diag_suggest(mistake->reader->diags, nearest.best);
    return true;
}

bool dw_reader_in_runaway_string(const struct dw_reader *reader)
{
    struct dw_token before = reader->tokens.before;
    struct dw_str text = dw_token_text(reader->source->text, before);
    return before.kind == DW_T_STRING && memchr(text.data, '\n', text.len);
}

static bool report_lexical(const struct mistake *mistake)
{
    struct dw_reader *reader = mistake->reader;
    bool runaway = dw_reader_in_runaway_string(reader);
    if (runaway || dw_str_is(mistake->text, "\"")) {
        uint32_t quote = runaway ? mistake->before.start : mistake->found.start;
        dw_diag_error(reader->diags, ((struct dw_span){ reader->source, quote, quote + 1 }),
                      "this string is not closed");
        dw_diag_help(reader->diags, "end it with a straight `\"`");
        return true;
    }
    if (mistake->found.kind != DW_T_STRAY || strchr("=!<&|/%", mistake->text.data[0]))
        return false;
    dw_diag_stray(reader->diags, reader->source, mistake->found.start);
    return true;
}

static bool report_missing_semicolon(const struct mistake *mistake)
{
    if (!expects(mistake, ";") ||
        !(mistake->found.kind == DW_T_END || is_among(mistake->text, "@ permit forbid def import")))
        return false;
    uint32_t end = mistake->before.end;
    dw_diag_error(mistake->reader->diags, ((struct dw_span){ mistake->reader->source, end, end }),
                  "a `;` is missing here");
    dw_diag_help(mistake->reader->diags, "every rule, `def` and `import` ends with `;`");
    return true;
}

void dw_reader_report(struct dw_reader *reader, struct dw_expected expected)
{
    const struct dw_tokens *tokens = &reader->tokens;
    struct mistake mistake = {
        .reader = reader,
        .expected = expected,
        .before = tokens->before,
        .found = tokens->current,
        .text = dw_token_text(tokens->text, tokens->current),
        .temporal = tokens->in_temporal,
    };
    if (report_lexical(&mistake) || report_missing_semicolon(&mistake) ||
        report_misspelt_operator(&mistake))
        return;

    dw_autobuf struct dw_buf wanted = { 0 };
    describe_expected(&wanted, &mistake);
    if (mistake.found.kind == DW_T_END) {
        struct dw_span end = { reader->source, mistake.before.end, mistake.before.end };
        dw_diag_error(reader->diags, end, "expected %s, but the file ends", dw_buf_text(&wanted));
        return;
    }

    struct dw_str quoted = mistake.text;
    if (quoted.len > QUOTED_BYTES)
        quoted.len = dw_utf8_valid_prefix((struct dw_str){ quoted.data, QUOTED_BYTES });
    dw_diag_error(reader->diags,
                  ((struct dw_span){ reader->source, mistake.found.start, mistake.found.end }),
                  "expected %s, found `%.*s%s`", dw_buf_text(&wanted), DW_STR_ARGS(quoted),
                  quoted.len < mistake.text.len ? "…" : "");
    const char *hint = hint_for(&mistake);
    if (hint)
        dw_diag_help(reader->diags, "%s", hint);
    else if (mistake.found.is_word)
        suggest_keyword(&mistake);
}
