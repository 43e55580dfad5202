// lang/policy.h: from policy text to a checked tree.
//
// The stages are parse (syntax, imports, macros, safe range), lower (bind to the schemas, add
// pins) and validate (types and windows). Each returns false or NULL after adding its findings.
#pragma once

#include "lang/ast.h"

struct dw_schema;       // lang/types/schema.h
struct dw_event_schema; // lang/types/event_schema.h
struct dw_providers;    // lang/types/providers.h

enum { DW_POLICY_BYTES_MAX = 16 << 20, DW_FILES_MAX = 256 };

// A mention of an action outside the Box vocabulary: see lang/box/tools.h.
struct dw_tool_use {
    size_t rule;
    struct dw_uid action;
    struct dw_span span;
    bool in_scope;
    bool untyped; // No schema declared its namespace when the policy was loaded.
};

struct dw_policy {
    struct dw_arena arena;
    const struct dw_source **sources; // Every file that was read, imports included.
    size_t source_count;
    struct dw_span *imports; // Each `import` statement.
    size_t import_count;
    struct dw_rule *rules;
    size_t rule_count;
    struct dw_leaf **leaves;
    size_t leaf_count;
    struct dw_provider_call **provider_calls;
    size_t provider_call_count;
    struct dw_tool_use *tool_uses; // In the order of the rules. Set only for a box.
    size_t tool_use_count;
    // Set by lowering, and borrowed unless they live in `arena`. Plain Cedar may have no schema.
    const struct dw_schema *schema;
    const struct dw_event_schema *events;
    const struct dw_providers *providers;
};

struct dw_parse_options {
    const struct dw_source *macros; // Replaces the standard macro library.
    bool packs_only;                // `import` reads no file.
    // After errors, return the rules that had none, so that later stages can add their findings.
    // Such a policy may lack a forbid: never decide with it.
    bool keep_sound_rules;
};

// Joins the files' rules, in order, into one policy. `options` may be NULL. The policy keeps its
// own copy of each source, and its strings may be views of that text, with no NUL after them.
struct dw_policy *dw_policy_parse(const struct dw_source *const *sources, size_t count,
                                  const struct dw_parse_options *options, struct dw_diags *diags);
void dw_policy_free(struct dw_policy *policy);

static inline void dw_policy_release(struct dw_policy **policy)
{
    dw_policy_free(*policy);
}
#define dw_autopolicy DW_CLEANUP(dw_policy_release)

// A NULL `events` is Dogwood's default event schema.
DW_MUST_CHECK bool dw_policy_lower(struct dw_policy *policy, const struct dw_schema *schema,
                                   const struct dw_event_schema *events,
                                   const struct dw_providers *providers, struct dw_diags *diags);
DW_MUST_CHECK bool dw_policy_validate(const struct dw_policy *policy, struct dw_diags *diags);

// All three stages against the Box vocabulary. No sources give a policy that permits nothing.
struct dw_policy *dw_policy_load_box(const struct dw_source *const *sources, size_t count,
                                     struct dw_diags *diags);
