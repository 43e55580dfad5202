// Temporal conditions in plain words.
#include <inttypes.h>

#include "lang/print/explainer.h"
#include "lang/print/unparse.h"
#include "lang/syntax/lexical.h"

static void say_window(struct dw_explainer *explainer, int64_t seconds)
{
    static const struct {
        const char *name;
        int64_t seconds;
    } units[] = { { "day", 86400 }, { "hour", 3600 }, { "minute", 60 }, { "second", 1 } };
    size_t unit = 0;
    while (unit + 1 < DW_COUNT(units) && seconds % units[unit].seconds != 0)
        unit++;
    int64_t count = seconds / units[unit].seconds;
    dw_say(explainer, "%" PRId64 " %s%s", count, units[unit].name, count == 1 ? "" : "s");
}

// An aggregate gets only a number here, and its own lines afterwards.
static void say_term(struct dw_explainer *explainer, const struct dw_term *term, size_t *aggregates)
{
    bool is_list = term->kind == DW_TERM_LIST;
    switch (term->kind) {
    case DW_TERM_LITERAL:
        dw_value_print(&explainer->line, term->value);
        break;
    case DW_TERM_VARIABLE:
        dw_say(explainer, "%.*s", DW_STR_ARGS(term->binder->name));
        break;
    case DW_TERM_PATH:
        if (term->root == DW_VAR_CONTEXT)
            dw_say(explainer, "this request");
        else
            dw_say(explainer, "this request's %s", dw_variable_spelling(term->root));
        dw_say(explainer, "%s", term->path.count > 0 ? "'s " : "");
        dw_names_print(&explainer->line, term->path);
        break;
    case DW_TERM_LIST:
    case DW_TERM_ARITHMETIC:
        dw_say(explainer, "%s", is_list ? "[" : "(");
        for (size_t i = 0; i < term->operand_count; i++) {
            if (i > 0)
                dw_say(explainer, "%s%s ", is_list ? "" : " ",
                       is_list ? "," : dw_operator_spelling(term->op));
            say_term(explainer, term->operands[i], aggregates);
        }
        dw_say(explainer, "%s", is_list ? "]" : ")");
        break;
    case DW_TERM_COUNT:
    case DW_TERM_SUM:
        dw_say(explainer, "#%zu", ++*aggregates);
        break;
    default:
        dw_say(explainer, "anything");
    }
}

static void explain_aggregates(struct dw_explainer *explainer, const struct dw_term *term,
                               size_t *aggregates, size_t depth)
{
    for (size_t i = 0; i < term->operand_count; i++)
        explain_aggregates(explainer, term->operands[i], aggregates, depth);
    if (!term->body)
        return;
    if (term->kind == DW_TERM_SUM)
        dw_say(explainer, "#%zu sums %.*s over", ++*aggregates, DW_STR_ARGS(term->binder->name));
    else
        dw_say(explainer, "#%zu counts", ++*aggregates);
    dw_say(explainer, " the different values of ");
    for (size_t i = 0; i < term->binder_count; i++)
        dw_say(explainer, "%s%.*s", i > 0 ? " with " : "", DW_STR_ARGS(term->binders[i].name));
    dw_say(explainer, " for which:");
    dw_say_end(explainer, depth, term->span);
    dw_explain_cond(explainer, term->body, depth + 1);
}

static void explain_compare(struct dw_explainer *explainer, const struct dw_cond *cond,
                            size_t depth)
{
    size_t named = 0, explained = 0;
    say_term(explainer, cond->left, &named);
    dw_say(explainer, " %s ", dw_operator_words(cond->op));
    say_term(explainer, cond->right, &named);
    dw_say(explainer, "%s", named > 0 ? ", where:" : "");
    dw_say_end(explainer, depth, cond->span);
    explain_aggregates(explainer, cond->left, &explained, depth + 1);
    explain_aggregates(explainer, cond->right, &explained, depth + 1);
}

static void say_patterns(struct dw_explainer *explainer, const char *before,
                         const struct dw_pattern *patterns, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        dw_say(explainer, "%s", i > 0 ? " or " : before);
        dw_pattern_quote(&explainer->line, &patterns[i]);
    }
}

static void explain_predicate(struct dw_explainer *explainer, const struct dw_cond *cond,
                              size_t depth)
{
    dw_say(explainer, "the event is the %.*s of ", DW_STR_ARGS(cond->event_kind));
    dw_uid_print(&explainer->line, &cond->action);
    dw_say(explainer, "%s", cond->argument_count > 0 ? ", and:" : "");
    dw_say_end(explainer, depth, cond->span);
    for (size_t i = 0; i < cond->argument_count; i++) {
        const struct dw_argument *argument = &cond->arguments[i];
        size_t aggregates = 0;
        dw_say(explainer, "its ");
        dw_names_print(&explainer->line, argument->field);
        say_patterns(explainer, " matches ", argument->like, argument->like_count);
        say_patterns(explainer, ", but not ", argument->except, argument->except_count);
        if (argument->term && argument->term->kind == DW_TERM_WILDCARD) {
            dw_say(explainer, " is present");
        } else if (argument->term) {
            dw_say(explainer, " is ");
            say_term(explainer, argument->term, &aggregates);
        }
        dw_say_end(explainer, depth + 1, argument->span);
    }
}

static void say_heading(struct dw_explainer *explainer, const struct dw_cond *cond)
{
    switch (cond->kind) {
    case DW_COND_AND:
        dw_say(explainer, "all of:");
        break;
    case DW_COND_NOT:
        dw_say(explainer, "not:");
        break;
    case DW_COND_TP:
        dw_say(explainer, "%.*s stands for this event", DW_STR_ARGS(cond->binder->name));
        break;
    case DW_COND_EXISTS:
        dw_say(explainer, "for some %.*s called %.*s:", DW_STR_ARGS(cond->binder->type),
               DW_STR_ARGS(cond->binder->name));
        break;
    case DW_COND_PREVIOUS:
        dw_say(explainer, "at the event just before, if it is at most ");
        say_window(explainer, cond->window);
        dw_say(explainer, " older:");
        break;
    default:
        if (cond->window == DW_WINDOW_UNBOUNDED) {
            dw_say(explainer, "now or at any earlier event:");
            break;
        }
        dw_say(explainer, "now or at some event of the last ");
        say_window(explainer, cond->window);
        dw_say(explainer, ":");
    }
}

void dw_explain_cond(struct dw_explainer *explainer, const struct dw_cond *cond, size_t depth)
{
    if (cond->kind == DW_COND_PREDICATE) {
        explain_predicate(explainer, cond, depth);
    } else if (cond->kind == DW_COND_COMPARE) {
        explain_compare(explainer, cond, depth);
    } else if (cond->kind == DW_COND_SINCE) {
        dw_say(explainer, "one thing since another:");
        dw_say_end(explainer, depth, cond->span);
        say_heading(explainer, cond);
        dw_say_end(explainer, depth + 1, cond->operands[1]->span);
        dw_explain_cond(explainer, cond->operands[1], depth + 2);
        dw_say(explainer, "and at every event after that one:");
        dw_say_end(explainer, depth + 1, cond->operands[0]->span);
        dw_explain_cond(explainer, cond->operands[0], depth + 2);
    } else {
        say_heading(explainer, cond);
        dw_say_end(explainer, depth, cond->span);
        for (size_t i = 0; i < cond->operand_count; i++)
            dw_explain_cond(explainer, cond->operands[i], depth + 1);
    }
}
