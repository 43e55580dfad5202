// enforce/control/load.h: a box's policy, from its files.
#pragma once

#include "config/plan.h"
#include "lang/policy.h"

// Loads `files`, usually the plan's own, as that box would. Adds the findings, warnings included,
// to `findings`, ready for a terminal. NULL if any is an error.
struct dw_policy *dw_policy_read_files(const struct dw_plan *plan, struct dw_strings files,
                                       struct dw_buf *findings);
