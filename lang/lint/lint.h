// lang/lint/lint.h: mistakes in a Box policy that is well typed. docs/lints.md explains each.
#pragma once

#include "lang/policy.h"

// X(constant, code). A code never changes, as policies name it in `@allow`.
#define DW_LINTS(X)                                 \
    X(DUPLICATE_ID, "duplicate-id")                 \
    X(NEVER_RAISED, "never-raised")                 \
    X(MIXED_INPUTS, "mixed-inputs")                 \
    X(IDLE_TEMPORAL_PERMIT, "idle-temporal-permit") \
    X(IMPOSSIBLE_LITERAL, "impossible-literal")     \
    X(ODD_SPELLING, "odd-spelling")                 \
    X(HOME_AFTER_WILDCARD, "home-after-wildcard")   \
    X(PROGRAM_PATH, "program-path")                 \
    X(OVERLAPPING_PERMIT, "overlapping-permit")     \
    X(NEVER_MATCHES, "never-matches")               \
    X(SHADOWED, "shadowed")                         \
    X(LOOSE_HOST, "loose-host")                     \
    X(REQUEST_GUARD, "request-guard")               \
    X(TAINT_EXPIRES, "taint-expires")               \
    X(UNGUARDED_SECRET, "unguarded-secret")         \
    X(MATCHES_CA_BUNDLE, "matches-ca-bundle")       \
    X(PROGRAM_DENYLIST, "program-denylist")         \
    X(PERMITS_INTERPRETER, "permits-interpreter")   \
    X(UNUSED_CREDENTIAL, "unused-credential")       \
    X(HIDDEN_BY_UNWATCHED, "hidden-by-unwatched")   \
    X(GROWING_COST, "growing-cost")                 \
    X(UNKNOWN_LINT, "unknown-lint")                 \
    X(NOT_PORTABLE, "not-portable")

enum dw_lint {
#define X(name, code) DW_LINT_##name,
    DW_LINTS(X)
#undef X
};

// Where a credential is sent.
struct dw_lint_destination {
    struct dw_span span;
    const char *host;
    uint16_t port; // 0 for any.
    bool subdomains;
};

// What is known of the box beyond its policy. A zeroed value knows nothing. All paths but `home`
// are spelled as rules see them.
struct dw_lint_setting {
    const char *home, *workspace;
    struct dw_strings granted, unwatched;
    struct dw_strings secrets; // Files that a grant lets the box read, and that look secret.
    const struct dw_lint_destination *destinations;
    size_t destination_count;
    bool portable; // Also report what other Dogwood engines and Strands Box lack.
};

// The checks that must pass before a box runs a validated policy. `home` is the operator's. False
// if they added an error; they may add warnings either way.
DW_MUST_CHECK bool dw_lint_load(const struct dw_policy *policy, const char *home,
                                struct dw_diags *diags);

// Those checks, and every lint.
void dw_lint_all(const struct dw_policy *policy, const struct dw_lint_setting *setting,
                 struct dw_diags *diags);

// Adds a warning, unless `rule` (which may be NULL) silences it or is from a built-in pack. True
// if it did, so that a hint can follow.
bool dw_lint_warn(struct dw_diags *diags, const struct dw_rule *rule, enum dw_lint lint,
                  struct dw_span span, const char *format, ...) DW_PRINTF(5, 6);

// Whether a file of this name usually holds credentials.
bool dw_lint_looks_secret(struct dw_str path);
