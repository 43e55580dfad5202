// engine/judge/inputs.h: which input fields a policy can read.
#pragma once

#include "lang/policy.h"

// Errs towards true.
bool dw_policy_reads_input(const struct dw_policy *policy, struct dw_str field);
