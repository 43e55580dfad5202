// lang/types/checker.h: what the parts of validation share.
//
// A rule is typed once in each environment (action, principal type, resource type) that its scope
// admits. A NULL type stands for an error that has been reported, and causes no further one.
#pragma once

#include "lang/policy.h"
#include "lang/types/event_schema.h"
#include "lang/types/providers.h"
#include "lang/types/scan.h"

enum {
    DW_RULE_ERRORS_MAX = 100,
    DW_GUARDS_MAX = 10000, // Each is compared with all before it.
};

// All NULL when a rule's scope admits nothing.
struct dw_environment {
    const struct dw_schema_action *action;
    const struct dw_entity_type *principal, *resource;
};

struct dw_checker {
    const struct dw_policy *policy;
    const struct dw_schema *schema;
    struct dw_diags *diags;
    struct dw_arena scratch; // Emptied for each environment.
    const struct dw_rule *rule;
    struct dw_environment environment;
    unsigned variables_read; // A bit for each dw_variable.
    // A place is reported once, however many environments it fails in.
    struct dw_span reported[DW_RULE_ERRORS_MAX];
    size_t reported_count;
};

// A test that has succeeded: `object has names…`, or with `tag`, `object.hasTag(tag)`. The lists
// share their tails.
struct dw_guard {
    const struct dw_guard *older;
    const struct dw_expr *object, *tag;
    struct dw_names names;
    size_t older_count;
};

// checker.c

// True if the finding is new, and so may be given a hint.
bool dw_check_report(struct dw_checker *checker, struct dw_span span, const char *format, ...)
    DW_PRINTF(3, 4);
const char *dw_check_show_type(struct dw_checker *checker, const struct dw_type *type);
const char *dw_check_show_value(struct dw_checker *checker, struct dw_value value);
const char *dw_check_show_path(struct dw_checker *checker, const char *root, struct dw_names path);

const struct dw_type *dw_check_variable(struct dw_checker *checker, enum dw_variable variable);
const char *dw_variable_name(enum dw_variable variable);

// These two report a name that the schemas lack, with a suggestion.
const struct dw_entity_type *dw_check_entity_type(struct dw_checker *checker, struct dw_str name,
                                                  struct dw_span span);
const struct dw_type *dw_check_literal(struct dw_checker *checker, struct dw_value value,
                                       struct dw_span span);

// The attributes of a record or an entity; any other type is returned as it is.
const struct dw_type *dw_check_shape(const struct dw_type *type);
// Reports that `record`, which the author calls `owner`, lacks `name`.
void dw_check_report_attribute(struct dw_checker *checker, struct dw_span span, const char *owner,
                               const struct dw_type *record, struct dw_str name);

typedef void dw_visit(struct dw_checker *checker, void *context);

// Calls `visit` in the environments of the checker's rule, but for those that differ from the last
// only in variables that it did not read. False if the scope admits none.
bool dw_check_environments(struct dw_checker *checker, dw_visit *visit, void *context);
// Calls it once with variables of no known type, to find the other errors of such a rule.
void dw_check_without_environment(struct dw_checker *checker, dw_visit *visit, void *context);

// guards.c

const struct dw_guard *dw_guard_add(struct dw_checker *checker, const struct dw_guard *known,
                                    struct dw_guard guard);
bool dw_guard_holds(const struct dw_guard *known, struct dw_guard guard);
// What holds in both `a` and `b`, which extend `shared`.
const struct dw_guard *dw_guard_meet(struct dw_checker *checker, const struct dw_guard *shared,
                                     const struct dw_guard *a, const struct dw_guard *b);

// check_expr.c and check_call.c

// The types of the constants `true` and `false`, which let dead branches go unchecked, as in Cedar.
const struct dw_type *dw_type_truth(bool truth);
// If the expression is true, `*guards`, which it extends, hold.
const struct dw_type *dw_check_expr(struct dw_checker *checker, const struct dw_expr *expr,
                                    const struct dw_guard **guards);
const struct dw_type *dw_check_call(struct dw_checker *checker, const struct dw_expr *call,
                                    const struct dw_guard **guards);
// `user` is the operator or function that wants the kind.
const struct dw_type *dw_check_kind(struct dw_checker *checker, const struct dw_expr *expr,
                                    const struct dw_guard **guards, enum dw_kind kind,
                                    const char *user);
// The type that covers both, or NULL after a report that starts with `what`.
const struct dw_type *dw_check_join(struct dw_checker *checker, struct dw_span span,
                                    const char *what, const struct dw_type *a,
                                    const struct dw_type *b);

// check_signature.c

// The event that a predicate names. `kind` is NULL, after a report, if there is none.
struct dw_signature {
    const struct dw_schema_action *action;
    const struct dw_event_kind *kind;
};

struct dw_signature dw_check_signature(struct dw_checker *checker, const struct dw_cond *predicate);
// False, after a report, unless the argument names a leaf of the signature.
bool dw_check_field(struct dw_checker *checker, struct dw_signature signature,
                    const struct dw_argument *argument, struct dw_type *out);

// check_timing.c, check_leaf.c and check_provider.c

// What does not depend on the environment: windows, and that every scope varies with time.
void dw_check_leaf_timing(struct dw_checker *checker, const struct dw_leaf *leaf);
void dw_check_leaf_types(struct dw_checker *checker, const struct dw_leaf *leaf,
                         const struct dw_guard *guards);
void dw_check_provider_call(struct dw_checker *checker, const struct dw_provider_call *call);
