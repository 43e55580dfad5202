// Temporal conditions as source text. Every compound operand gets parentheses.
#include <inttypes.h>

#include "lang/print/unparse.h"
#include "lang/syntax/lexical.h"

static void print_variable(struct dw_buf *out, const struct dw_binder *binder)
{
    struct dw_str name = binder->name, dollar;
    if (dw_str_starts(name, DW_STR("$")))
        dw_str_take(&name, 1, &dollar);
    dw_buf_printf(out, "%.*s_%zu", DW_STR_ARGS(name), binder->slot);
}

static void print_binders(struct dw_buf *out, const struct dw_binder *binders, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        dw_buf_add_text(out, i > 0 ? ", (" : "(");
        print_variable(out, &binders[i]);
        dw_buf_printf(out, ": %.*s)", DW_STR_ARGS(binders[i].type));
    }
    dw_buf_add_text(out, ". ");
}

static void print_aggregate(struct dw_buf *out, const struct dw_term *term)
{
    dw_buf_add_text(out, term->kind == DW_TERM_SUM ? "(sum " : "(count");
    if (term->kind == DW_TERM_SUM)
        print_variable(out, term->binder);
    dw_buf_add_text(out, " for ");
    print_binders(out, term->binders, term->binder_count);
    dw_buf_add_text(out, "where ");
    dw_cond_print(out, term->body);
    dw_buf_add_char(out, ')');
}

static void print_term(struct dw_buf *out, const struct dw_term *term)
{
    switch (term->kind) {
    case DW_TERM_LITERAL:
        dw_value_print(out, term->value);
        break;
    case DW_TERM_VARIABLE:
        print_variable(out, term->binder);
        break;
    case DW_TERM_PATH:
        dw_buf_printf(out, "%s%s", dw_variable_spelling(term->root), term->path.count ? "." : "");
        dw_names_print(out, term->path);
        break;
    case DW_TERM_LIST:
        dw_buf_add_char(out, '[');
        for (size_t i = 0; i < term->operand_count; i++) {
            dw_buf_add_text(out, i > 0 ? ", " : "");
            print_term(out, term->operands[i]);
        }
        dw_buf_add_char(out, ']');
        break;
    case DW_TERM_ARITHMETIC:
        dw_buf_add_char(out, '(');
        print_term(out, term->operands[0]);
        dw_buf_printf(out, " %s ", dw_operator_spelling(term->op));
        print_term(out, term->operands[1]);
        dw_buf_add_char(out, ')');
        break;
    case DW_TERM_COUNT:
    case DW_TERM_SUM:
        print_aggregate(out, term);
        break;
    default:
        dw_buf_add_char(out, '*');
    }
}

static void print_patterns(struct dw_buf *out, const char *keyword,
                           const struct dw_pattern *patterns, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        dw_buf_add_text(out, i > 0 ? ", " : keyword);
        dw_pattern_quote(out, &patterns[i]);
    }
    dw_buf_add_text(out, count > 0 ? "]" : "");
}

static void print_predicate(struct dw_buf *out, const struct dw_cond *cond)
{
    dw_uid_print(out, &cond->action);
    dw_buf_printf(out, "::%.*s{", DW_STR_ARGS(cond->event_kind));
    for (size_t i = 0; i < cond->argument_count; i++) {
        const struct dw_argument *argument = &cond->arguments[i];
        dw_buf_add_text(out, i > 0 ? ", " : "");
        dw_names_print(out, argument->field);
        print_patterns(out, " like [", argument->like, argument->like_count);
        print_patterns(out, " except [", argument->except, argument->except_count);
        if (argument->term) {
            dw_buf_add_text(out, ": ");
            print_term(out, argument->term);
        }
    }
    dw_buf_add_char(out, '}');
}

static void print_operand(struct dw_buf *out, const struct dw_cond *cond)
{
    bool bare = cond->kind == DW_COND_PREDICATE || cond->kind == DW_COND_TP;
    dw_buf_add_text(out, bare ? "" : "(");
    dw_cond_print(out, cond);
    dw_buf_add_text(out, bare ? "" : ")");
}

void dw_cond_print(struct dw_buf *out, const struct dw_cond *cond)
{
    switch (cond->kind) {
    case DW_COND_PREDICATE:
        print_predicate(out, cond);
        return;
    case DW_COND_TP:
        dw_buf_add_text(out, "tp(");
        print_variable(out, cond->binder);
        dw_buf_add_char(out, ')');
        return;
    case DW_COND_COMPARE:
        print_term(out, cond->left);
        dw_buf_printf(out, " %s ", dw_operator_spelling(cond->op));
        print_term(out, cond->right);
        return;
    case DW_COND_AND:
        for (size_t i = 0; i + 1 < cond->operand_count; i++) {
            print_operand(out, cond->operands[i]);
            dw_buf_add_text(out, " && ");
        }
        break;
    case DW_COND_NOT:
        dw_buf_add_char(out, '!');
        break;
    case DW_COND_EXISTS:
        dw_buf_add_text(out, "exists ");
        print_binders(out, cond->binder, 1);
        break;
    case DW_COND_SINCE:
        print_operand(out, cond->operands[0]);
        dw_buf_printf(out, " since within %" PRId64 "s ", cond->window);
        break;
    default:
        if (cond->window == DW_WINDOW_UNBOUNDED)
            dw_buf_add_text(out, "ever ");
        else
            dw_buf_printf(out, "%s within %" PRId64 "s ",
                          cond->kind == DW_COND_PREVIOUS ? "previous" : "formerly", cond->window);
    }
    print_operand(out, cond->operands[cond->operand_count - 1]);
}
