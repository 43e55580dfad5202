// lang/box/cases.h: which kinds of request a rule could match.
//
// A case is a file operation or an action that is not about files. There are few enough for one
// pass over a condition to answer for all of them, one bit each.
#pragma once

#include "lang/ast.h"
#include "lang/box/vocabulary.h"

extern const struct dw_operation_name {
    enum dw_action action;
    struct dw_uid uid;
} dw_file_operations[DW_FILE_OPERATION_COUNT];

typedef uint32_t dw_cases;

#define DW_CASE_OPERATION(operation) ((dw_cases)1 << (operation))
#define DW_CASES_FILE (DW_CASE_OPERATION(DW_FILE_OPERATION_COUNT) - 1)
#define DW_CASES_ALL \
    (DW_CASE_OPERATION(DW_FILE_OPERATION_COUNT + DW_ACTION_COUNT - DW_ACTION_NET_CONNECT) - 1)
#define DW_CASES(action) dw_cases_of_action(DW_ACTION_##action)

dw_cases dw_cases_of_action(enum dw_action action);
// No case at all if `uid` is not a Box action, or not a file operation.
dw_cases dw_cases_of_action_uid(const struct dw_uid *uid);
dw_cases dw_cases_of_operation_uid(const struct dw_uid *uid);

// The cases in which `condition` could come out as `outcome`.
dw_cases dw_cases_where(const struct dw_expr *condition, bool outcome);
dw_cases dw_cases_of_scope(const struct dw_rule *rule);
dw_cases dw_cases_of_rule(const struct dw_rule *rule);
dw_cases dw_cases_of_predicate(const struct dw_cond *predicate);

// The `f` of `context.input.f`; empty for any other expression.
struct dw_str dw_input_field(const struct dw_expr *expr);
// The `f` of `input.f`; empty for any other names.
struct dw_str dw_input_name(struct dw_names names);

// `subject == literal`, `subject != literal`, `subject in […]` or `[…].contains(subject)`.
struct dw_membership {
    const struct dw_expr *subject;
    struct dw_expr *const *literals;
    size_t count;
    bool negated;
};
bool dw_as_membership(const struct dw_expr *expr, struct dw_membership *out);

static inline bool dw_any_pattern_matches(const struct dw_pattern *patterns, size_t count,
                                          struct dw_str text)
{
    for (size_t i = 0; i < count; i++) {
        if (dw_pattern_matches(&patterns[i], text))
            return true;
    }
    return false;
}
