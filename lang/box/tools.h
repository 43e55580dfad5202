// lang/box/tools.h: policies that name the tools of MCP servers, as
// `<namespace>::Action::"<tool>"`.
//
// A tool's types are known only once its server has listed it, which is after the box has started.
// The engine needs only names, so such a rule is loaded untyped and checked when the list arrives.
#pragma once

#include "lang/policy.h"

struct dw_tools {
    struct dw_strings namespaces; // Of the configured servers.
    // Cedar schemas that add to the Box vocabulary. A namespace for which they declare no action is
    // deferred: the policy may name any action of it.
    const struct dw_source *const *schemas;
    size_t schema_count;
};

// dw_policy_load_box with tools, which may be NULL and need not outlive the call. Of a rule that
// names a deferred action, only the windows are checked.
struct dw_policy *dw_policy_load_tools(const struct dw_source *const *sources, size_t count,
                                       const struct dw_tools *tools, struct dw_diags *diags);

// Type-checks the rules that name a tool and no deferred one, and sets `unsound[rule]`, which has
// an element for every rule, to whether it has an error. Only reads `policy`. False if the check
// itself failed.
DW_MUST_CHECK bool dw_policy_check_tools(const struct dw_policy *policy,
                                         const struct dw_tools *tools, bool *unsound,
                                         struct dw_diags *diags);

// The two halves of loading that tools change. The first sets `policy->tool_uses`, and returns the
// schema to lower with.
const struct dw_schema *dw_tools_declare(struct dw_policy *policy, const struct dw_tools *tools,
                                         struct dw_diags *diags);
DW_MUST_CHECK bool dw_tools_validate(const struct dw_policy *policy, struct dw_diags *diags);
