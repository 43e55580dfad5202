#include "lang/syntax/token.h"

void dw_tokens_seek(struct dw_tokens *tokens, uint32_t offset)
{
    *tokens = (struct dw_tokens){
        .text = tokens->text,
        .ever = tokens->ever,
        .current = { DW_T_SEMICOLON, offset, offset, false },
        .after = dw_token_scan(tokens->text, offset),
    };
}

static bool defines_ever(struct dw_str text)
{
    int second_last = DW_T_END, last = DW_T_END;
    for (struct dw_token token = dw_token_scan(text, 0); token.kind != DW_T_END;
         token = dw_token_scan(text, token.end)) {
        if (token.kind == DW_T_EVER && last == DW_T_TEMPORAL && second_last == DW_T_DEF)
            return true;
        second_last = last;
        last = token.kind;
    }
    return false;
}

static bool calls_ever(struct dw_tokens *tokens)
{
    if (tokens->after.kind != DW_T_OPEN_PAREN)
        return false;
    if (tokens->ever == DW_EVER_UNKNOWN)
        tokens->ever = defines_ever(tokens->text) ? DW_EVER_MACRO : DW_EVER_OPERATOR;
    return tokens->ever == DW_EVER_MACRO;
}

static bool starts_operand(struct dw_token token)
{
    switch (token.kind) {
    case DW_T_OPEN_PAREN:
    case DW_T_OPEN_BRACKET:
    case DW_T_NOT:
    case DW_T_PARAMETER:
    case DW_T_PRIVATE:
    case DW_T_NUMBER:
    case DW_T_STRING:
        return true;
    default:
        return token.is_word && token.kind != DW_T_SINCE;
    }
}

static bool is_temporal_keyword(struct dw_tokens *tokens)
{
    int before = tokens->before.kind, after = tokens->after.kind;
    if (before == DW_T_SUM)
        return false;
    switch (tokens->current.kind) {
    case DW_T_TRUE:
    case DW_T_FALSE:
        return after != DW_T_DOT;
    case DW_T_EVER:
        return starts_operand(tokens->after) && !calls_ever(tokens);
    case DW_T_FORMERLY:
    case DW_T_PREVIOUS:
    case DW_T_EXISTS:
    case DW_T_TP:
    case DW_T_COUNT:
    case DW_T_SUM:
    case DW_T_FOR:
    case DW_T_SINCE:
    case DW_T_EXCEPT:
        return starts_operand(tokens->after);
    case DW_T_WITHIN:
        return before == DW_T_FORMERLY || before == DW_T_PREVIOUS || before == DW_T_SINCE;
    case DW_T_WHERE:
        return before == DW_T_DOT;
    case DW_T_LIKE:
        return before == DW_T_NAME;
    default:
        return false;
    }
}

static bool is_cedar_keyword(const struct dw_tokens *tokens)
{
    int before = tokens->before.kind, after = tokens->after.kind;
    if (before == DW_T_AT || before == DW_T_HAS || before == DW_T_IS || before == DW_T_CEDAR ||
        before == DW_T_TEMPORAL)
        return false;
    switch (tokens->current.kind) {
    case DW_T_PERMIT:
    case DW_T_FORBID:
    case DW_T_WHEN:
    case DW_T_UNLESS:
    case DW_T_TRUE:
    case DW_T_FALSE:
    case DW_T_IF:
    case DW_T_THEN:
    case DW_T_ELSE:
    case DW_T_IN:
    case DW_T_IS:
    case DW_T_HAS:
    case DW_T_LIKE:
        return true;
    case DW_T_DEF:
        return tokens->after.is_word;
    case DW_T_IMPORT:
        return after == DW_T_STRING || tokens->after.is_word;
    case DW_T_CEDAR:
        return before == DW_T_DEF;
    case DW_T_TEMPORAL:
        return before == DW_T_DEF || before == DW_T_WHEN || before == DW_T_UNLESS ||
               after == DW_T_OPEN_BRACE;
    case DW_T_GUARDRAILS:
        return after == DW_T_OPEN_BRACE;
    default:
        return false;
    }
}

static bool is_keyword(struct dw_tokens *tokens)
{
    int after = tokens->after.kind;
    if (tokens->after_field_dot || tokens->before.kind == DW_T_COLONS || after == DW_T_COLONS ||
        after == DW_T_COLON)
        return false;
    return tokens->temporal_braces ? is_temporal_keyword(tokens) : is_cedar_keyword(tokens);
}

// A number and its unit make one token, even with blanks between them.
static void join_unit(struct dw_tokens *tokens)
{
    struct dw_str unit = dw_token_text(tokens->text, tokens->after);
    if (unit.len != 1 || !strchr("smhd", unit.data[0]))
        return;
    tokens->current.kind = DW_T_INTERVAL;
    tokens->current.end = tokens->after.end;
    tokens->after = dw_token_scan(tokens->text, tokens->after.end);
}

struct dw_token dw_tokens_next(struct dw_tokens *tokens)
{
    struct dw_token *current = &tokens->current;
    tokens->before = *current;
    *current = tokens->after;
    tokens->after = dw_token_scan(tokens->text, current->end);
    if (current->is_word && current->kind != DW_T_NAME && !is_keyword(tokens))
        current->kind = DW_T_NAME;

    bool temporal = tokens->temporal_braces > 0;
    tokens->in_temporal = temporal;
    tokens->after_field_dot =
        current->kind == DW_T_DOT && !(temporal && tokens->before.kind == DW_T_CLOSE_PAREN);
    if (current->kind == DW_T_TEMPORAL) {
        tokens->opens_temporal = true;
    } else if (current->kind == DW_T_OPEN_BRACE && (temporal || tokens->opens_temporal)) {
        tokens->opens_temporal = false;
        tokens->temporal_braces++;
    } else if (current->kind == DW_T_CLOSE_BRACE && temporal) {
        tokens->temporal_braces--;
    } else if (current->kind == DW_T_NUMBER && temporal) {
        join_unit(tokens);
    }
    return *current;
}
