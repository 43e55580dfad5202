// Rules and Cedar expressions in plain words.
#include "lang/print/explainer.h"
#include "lang/print/unparse.h"
#include "lang/syntax/lexical.h"
#include "lang/types/event_schema.h"

void dw_say_end(struct dw_explainer *explainer, size_t depth, struct dw_span span)
{
    struct dw_outline *outline = &explainer->outline;
    const char *text = dw_arena_copy(explainer->arena, dw_buf_str(&explainer->line));
    struct dw_outline_line *line = DW_PUSH(explainer->arena, outline->lines, outline->count);
    if (line)
        *line = (struct dw_outline_line){ text, depth, span };
    explainer->arena->failed |= explainer->line.failed;
    dw_buf_clear(&explainer->line);
    explainer->line.failed = explainer->arena->failed;
}

const char *dw_operator_words(enum dw_operator op)
{
    static const char *const words[] = {
        "is", "is not", "is less than", "is at most", "is more than", "is at least", "is in",
    };
    return op <= DW_IN ? words[op] : dw_operator_spelling(op);
}

static bool say_path(struct dw_explainer *explainer, const struct dw_expr *expr, bool is_whole)
{
    if (expr->kind == DW_EXPR_VARIABLE) {
        bool stands_for_request = expr->variable == DW_VAR_CONTEXT && !is_whole;
        dw_say(explainer, "the %s%s",
               stands_for_request ? "request" : dw_variable_spelling(expr->variable),
               is_whole ? "" : "'s ");
        return true;
    }
    if (expr->kind != DW_EXPR_ATTR || !dw_is_identifier(expr->name) ||
        !say_path(explainer, expr->operands[0], false))
        return false;
    dw_say(explainer, "%.*s%s", DW_STR_ARGS(expr->name), is_whole ? "" : ".");
    return true;
}

// Anything but a path is clearest as it is written.
static void say_operand(struct dw_explainer *explainer, const struct dw_expr *expr)
{
    if (say_path(explainer, expr, true))
        return;
    bool is_test = expr->kind == DW_EXPR_AND || expr->kind == DW_EXPR_OR ||
                   expr->kind == DW_EXPR_IF || expr->kind == DW_EXPR_HAS ||
                   expr->kind == DW_EXPR_LIKE || expr->kind == DW_EXPR_IS ||
                   (expr->kind == DW_EXPR_BINARY && expr->op <= DW_IN);
    dw_say(explainer, "%s", is_test ? "(" : "");
    dw_expr_print(&explainer->line, expr, NULL);
    dw_say(explainer, "%s", is_test ? ")" : "");
}

static const char *method_words(const struct dw_expr *call)
{
    static const char *const words[] = {
        [DW_FN_CONTAINS] = "contains",
        [DW_FN_CONTAINS_ALL] = "contains all of",
        [DW_FN_CONTAINS_ANY] = "contains any of",
        [DW_FN_IS_EMPTY] = "is empty",
        [DW_FN_HAS_TAG] = "has the tag",
        [DW_FN_LESS_THAN] = "is less than",
        [DW_FN_LESS_THAN_OR_EQUAL] = "is at most",
        [DW_FN_GREATER_THAN] = "is more than",
        [DW_FN_GREATER_THAN_OR_EQUAL] = "is at least",
        [DW_FN_IS_IPV4] = "is an IPv4 address",
        [DW_FN_IS_IPV6] = "is an IPv6 address",
        [DW_FN_IS_LOOPBACK] = "is a loopback address",
        [DW_FN_IS_MULTICAST] = "is a multicast address",
        [DW_FN_IS_IN_RANGE] = "is in the range",
    };
    return call->function < DW_COUNT(words) ? words[call->function] : NULL;
}

static void say_test(struct dw_explainer *explainer, const struct dw_expr *expr)
{
    const char *verb = expr->kind == DW_EXPR_CALL ? method_words(expr) : NULL;
    if (expr->kind == DW_EXPR_BINARY)
        verb = dw_operator_words(expr->op);
    if (!verb && expr->kind != DW_EXPR_HAS && expr->kind != DW_EXPR_LIKE &&
        expr->kind != DW_EXPR_IS) {
        say_operand(explainer, expr);
        dw_say(explainer, "%s", expr->kind == DW_EXPR_LITERAL ? "" : " is true");
        return;
    }

    say_operand(explainer, expr->operands[0]);
    if (verb) {
        dw_say(explainer, " %s", verb);
    } else if (expr->kind == DW_EXPR_HAS) {
        dw_say(explainer, " has ");
        if (dw_is_identifier(expr->names.items[0]))
            dw_names_print(&explainer->line, expr->names);
        else
            dw_string_quote(&explainer->line, expr->names.items[0]);
    } else if (expr->kind == DW_EXPR_LIKE) {
        dw_say(explainer, " matches ");
        dw_pattern_quote(&explainer->line, &expr->pattern);
    } else {
        dw_say(explainer, " has the type %.*s%s", DW_STR_ARGS(expr->name),
               expr->operand_count > 1 ? " and is in" : "");
    }
    for (size_t i = 1; i < expr->operand_count; i++) {
        dw_say(explainer, " ");
        say_operand(explainer, expr->operands[i]);
    }
}

static void explain_expr(struct dw_explainer *explainer, const struct dw_expr *expr, size_t depth)
{
    static const char *const branches[] = { "if:", "then:", "otherwise:" };
    switch (expr->kind) {
    case DW_EXPR_TEMPORAL:
        dw_explain_cond(explainer, expr->leaf->cond, depth);
        return;
    case DW_EXPR_AND:
        dw_say(explainer, "all of:");
        break;
    case DW_EXPR_OR:
        dw_say(explainer, "any of:");
        break;
    case DW_EXPR_NOT:
        dw_say(explainer, "not:");
        break;
    case DW_EXPR_IF:
        dw_say(explainer, "depending on a test:");
        break;
    default:
        say_test(explainer, expr);
        dw_say_end(explainer, depth, expr->span);
        return;
    }
    dw_say_end(explainer, depth, expr->span);
    for (size_t i = 0; i < expr->operand_count; i++) {
        bool is_branch = expr->kind == DW_EXPR_IF && i < DW_COUNT(branches);
        if (is_branch) {
            dw_say(explainer, "%s", branches[i]);
            dw_say_end(explainer, depth + 1, expr->operands[i]->span);
        }
        explain_expr(explainer, expr->operands[i], depth + 1 + is_branch);
    }
}

static void say_scope(struct dw_explainer *explainer, const char *variable,
                      const struct dw_scope *scope)
{
    if (scope->kind != DW_SCOPE_EQ) {
        struct dw_str noun = scope->type.len > 0 ? scope->type : dw_str_of(variable);
        dw_say(explainer, "any %.*s%s", DW_STR_ARGS(noun),
               scope->kind == DW_SCOPE_IN ? " in " : "");
    }
    if (scope->is_slot)
        dw_say(explainer, "the linked ?%s", variable);
    else if (scope->kind == DW_SCOPE_IN && scope->uid_count == 0)
        dw_say(explainer, "an empty list");
    for (size_t i = 0; i < scope->uid_count; i++) {
        dw_say(explainer, "%s", i > 0 ? " or " : "");
        dw_uid_print(&explainer->line, &scope->uids[i]);
    }
}

static void explain_rule(struct dw_explainer *explainer, const struct dw_rule *rule, size_t index)
{
    dw_say(explainer, "Rule %zu%s", index, rule->id.len > 0 ? ", " : "");
    if (rule->id.len > 0)
        dw_string_quote(&explainer->line, rule->id);
    dw_say(explainer, ": %s ", rule->forbid ? "FORBID" : "PERMIT");
    say_scope(explainer, "principal", &rule->principal);
    dw_say(explainer, " to perform ");
    say_scope(explainer, "action", &rule->action);
    dw_say(explainer, " on ");
    say_scope(explainer, "resource", &rule->resource);
    dw_say_end(explainer, 0, rule->span);

    if (rule->description.len > 0) {
        dw_say(explainer, "described as ");
        dw_string_quote(&explainer->line, rule->description);
        dw_say_end(explainer, 1, rule->span);
    }
    if (rule->ask && rule->forbid) {
        dw_say(explainer, "a person may lift this denial");
        dw_say_end(explainer, 1, rule->span);
    }
    for (size_t i = 0; i < rule->clause_count; i++) {
        dw_say(explainer, "%s", rule->clauses[i].unless ? "unless:" : "when:");
        dw_say_end(explainer, 1, rule->clauses[i].span);
        explain_expr(explainer, rule->clauses[i].condition, 2);
    }
}

static void explain_history(struct dw_explainer *explainer, const struct dw_event_schema *events)
{
    dw_say(explainer, "%s",
           events->key_count > 0 ? "A request sees the past events that share its "
                                 : "A request sees every past event");
    for (size_t i = 0; i < events->key_count; i++) {
        dw_say(explainer, "%s", i > 0 ? " and " : "");
        if (events->key[i].path.count > 0)
            dw_names_print(&explainer->line, events->key[i].path);
        else
            dw_say(explainer, "%s", dw_variable_spelling(events->key[i].root));
    }
    dw_say(explainer, ".");
    dw_say_end(explainer, 0, (struct dw_span){ 0 });
}

bool dw_explain(struct dw_arena *arena, const struct dw_policy *policy,
                const struct dw_event_schema *events, struct dw_outline *out)
{
    struct dw_explainer explainer = { .arena = arena, .line = { .limit = DW_SOURCE_MAX } };
    explain_history(&explainer, events);
    for (size_t i = 0; i < policy->rule_count && !arena->failed; i++)
        explain_rule(&explainer, &policy->rules[i], i);
    dw_buf_free(&explainer.line);
    *out = explainer.outline;
    return !arena->failed;
}
