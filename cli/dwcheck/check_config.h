// cli/dwcheck/check_config.h: a box.toml as findings, and as what the lints need to know.
#pragma once

#include "config/plan.h"
#include "lang/box/tools.h"
#include "lang/lint/lint.h"

// Loads the plan for a check. Its error, or its notes, become findings. The caller frees it.
struct dw_plan *dw_check_load_plan(const struct dw_flags *flags, struct dw_diags *diags);

// The result borrows from `plan`. A failed allocation shows in `arena->failed`.
struct dw_lint_setting dw_check_setting(struct dw_arena *arena, const struct dw_plan *plan,
                                        struct dw_diags *diags);

// Reads and joins the files into one validated policy. Sets `*unreadable` if one is missing.
struct dw_policy *dw_check_load_policy(struct dw_strings files, const struct dw_tools *tools,
                                       bool *unreadable, struct dw_diags *diags);

// The path from the current directory if it lies below, as CI annotations need it.
const char *dw_check_short_path(const char *path);
