// lang/lint/linter.h: what the lints share: each rule taken apart, and questions about rules.
#pragma once

#include "lang/box/cases.h"
#include "lang/lint/lint.h"

// Which way a rule moves when some part of it becomes true.
enum dw_lean { DW_LEANS_DENY = -1, DW_LEANS_EITHER = 0, DW_LEANS_ALLOW = 1 };

// An input field with a value, or with any string that matches a pattern.
struct dw_fact {
    struct dw_str field;
    struct dw_value value;
    const struct dw_pattern *pattern;
};

// A field that is compared with a string or a pattern.
struct dw_field_test {
    struct dw_fact fact;
    struct dw_span span;
    dw_cases cases;
    enum dw_lean lean;
    const struct dw_argument *argument; // NULL outside a predicate.
};

struct dw_predicate_use {
    const struct dw_cond *predicate;
    const struct dw_cond *past; // The outermost past operator around it, or NULL.
    enum dw_lean lean;
};

// An input field that is read.
struct dw_field_use {
    struct dw_str field; // Empty for the whole input.
    struct dw_span span;
    bool of_past_event;
};

// The rule matches when every `expr` has its `outcome`.
struct dw_conjunct {
    const struct dw_expr *expr;
    bool outcome;
};

struct dw_rule_parts {
    const struct dw_rule *rule;
    dw_cases cases;
    bool temporal, dead;
    struct dw_conjunct *conjuncts;
    struct dw_field_test *tests;
    struct dw_predicate_use *predicates;
    struct dw_field_use *uses;
    size_t conjunct_count, test_count, predicate_count, use_count;
};

struct dw_linter {
    struct dw_arena arena;
    const struct dw_policy *policy;
    const struct dw_lint_setting *setting;
    struct dw_diags *diags;
    struct dw_rule_parts *rules; // One for each of the policy's.
    size_t steps_left;           // Comparing rules is quadratic, so it has a budget.
};

#define DW_CASES_PROGRAM (DW_CASES(SHELL_EXEC) | DW_CASES(SHELL_SPAWN))
#define DW_CASES_WEB (DW_CASES(HTTP_REQUEST) | DW_CASES(WEBSOCKET_CONNECT))
#define DW_CASES_NETWORK (DW_CASES(NET_CONNECT) | DW_CASES_WEB)
#define DW_CASE_READ DW_CASE_OPERATION(DW_FILE_READ_CONTENT)

// lint.c
void dw_lint_refuse(struct dw_linter *linter, enum dw_lint lint, struct dw_span span,
                    const char *format, ...) DW_PRINTF(4, 5);
// "`its_id`", or "the rule at file:line".
const char *dw_lint_rule_name(struct dw_linter *linter, const struct dw_rule *rule);

// parts.c
void dw_rule_take_apart(struct dw_arena *arena, const struct dw_rule *rule,
                        struct dw_rule_parts *parts);

// probe.c. Each answer is DW_MAYBE, or false, when it cannot be proved.
enum dw_truth { DW_NO, DW_YES, DW_MAYBE };

struct dw_probe {
    dw_cases cases;
    const struct dw_fact *facts;
    size_t fact_count;
};

static inline struct dw_fact dw_fact_of(const char *field, const char *text)
{
    return (struct dw_fact){ .field = dw_str_of(field), .value = dw_string(dw_str_of(text)) };
}

bool dw_fact_admits(const struct dw_fact *fact, struct dw_str text);
enum dw_truth dw_probe_rule(struct dw_linter *linter, const struct dw_rule_parts *rule,
                            struct dw_probe probe);
// The first permit that could match, unless a forbid certainly does; or NULL.
const struct dw_rule_parts *dw_probe_permits(struct dw_linter *linter, struct dw_probe probe);
// No request matches both. A rule that excludes itself matches nothing.
bool dw_rules_exclude(struct dw_linter *linter, const struct dw_rule_parts *a,
                      const struct dw_rule_parts *b);
// Every request that matches `narrow` matches `wide`.
bool dw_rule_implies(struct dw_linter *linter, const struct dw_rule_parts *narrow,
                     const struct dw_rule_parts *wide);

// The lints.
void dw_lint_structure(struct dw_linter *linter);
void dw_lint_families(struct dw_linter *linter, const struct dw_rule_parts *rule);
void dw_lint_spelling(struct dw_linter *linter, const struct dw_rule_parts *rule);
void dw_lint_logic(struct dw_linter *linter);
void dw_lint_history(struct dw_linter *linter, const struct dw_rule_parts *rule);
void dw_lint_patterns(struct dw_linter *linter, const struct dw_rule_parts *rule);
void dw_lint_exposure(struct dw_linter *linter);
void dw_lint_portability(struct dw_linter *linter);
