// Box policies in shorthand: `@x` is the action x, `$f` is `context.input.f`, and `#x` is the
// operation x of a read. `permit(…)` and `forbid(…)` hold only the action's part of the scope.
#pragma once

#include "lang/policy.h"

// Fails the test if the policy does not load, unless `diags` is given.
struct dw_policy *load_rules(const char *shorthand, struct dw_diags *diags);
