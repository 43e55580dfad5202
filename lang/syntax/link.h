// lang/syntax/link.h: Cedar's template links.
#pragma once

#include <jansson.h>

#include "base/error.h"
#include "lang/policy.h"

// Appends a rule for each `{template_id, link_id, args}` of the list `links`: the template whose
// name is `template_id`, with its slots filled and `link_id` as its id. Link before lowering.
DW_MUST_CHECK bool dw_policy_link(struct dw_policy *policy, const json_t *links,
                                  struct dw_error *err);

// Cedar's name for a rule: its `@id`, or else "policy" and its position.
void dw_rule_name_print(struct dw_buf *out, const struct dw_policy *policy, size_t rule);
