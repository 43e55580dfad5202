// lang/print/lower.h: a Dogwood policy as plain Cedar, for tools that know only Cedar.
//
// Each temporal condition and provider call becomes an attribute of the context, which the schema
// gains and which a host must then supply.
#pragma once

#include "lang/types/schema.h"

struct dw_policy;

struct dw_hoisted {
    const char *name;
    size_t rule;
};

struct dw_lowering {
    const struct dw_policy *policy;
    struct dw_hoisted *leaves, *providers; // By their indices in the policy.
    struct dw_str home;                    // The namespace that providers' enums move to.
    struct dw_schema schema; // With the new attributes and enums. Fit only for printing.
};

// `policy` must be lowered, with a schema. NULL after adding a finding.
const struct dw_lowering *dw_lowering_new(struct dw_arena *arena, const struct dw_policy *policy,
                                          struct dw_diags *diags);

// The name of an entity type, which changes only for a provider's enum.
void dw_lowered_type_print(struct dw_buf *out, const struct dw_lowering *lowering,
                           struct dw_str type);
