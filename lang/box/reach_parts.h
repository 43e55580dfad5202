// lang/box/reach_parts.h: the parts of dw_reach_new. A failed allocation shows in `arena->failed`.
#pragma once

#include "lang/box/cases.h"
#include "lang/box/reach.h"

void dw_reach_find_roots(struct dw_arena *arena, const struct dw_policy *policy,
                         struct dw_reach *reach);
const struct dw_path_tests *dw_reach_find_path_tests(struct dw_arena *arena,
                                                     const struct dw_policy *policy);
