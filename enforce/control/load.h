// enforce/control/load.h: a box's policy, from its files.
#pragma once

#include "lang/policy.h"

// Adds the findings, warnings included, to `findings`, ready for a terminal. NULL if any is an
// error.
struct dw_policy *dw_policy_read_files(struct dw_strings files, struct dw_buf *findings);
