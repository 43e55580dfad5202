#include "lang/policy.h"

#include "lang/box/tools.h"
#include "lang/types/event_schema.h"

// Other engines ignore `@ask`, so on a permit it would allow without asking anyone.
static void check_asks(const struct dw_policy *policy, struct dw_diags *diags)
{
    for (size_t i = 0; i < policy->rule_count; i++) {
        const struct dw_rule *rule = &policy->rules[i];
        for (size_t j = 0; rule->ask && !rule->forbid && j < rule->annotation_count; j++) {
            if (!dw_str_is(rule->annotations[j].name, "ask"))
                continue;
            dw_diag_error(diags, rule->annotations[j].span, "`@ask` belongs on a `forbid`");
            dw_diag_help(diags,
                         "keep this permit, and add `@ask forbid (…)` for the same requests");
        }
    }
}

struct dw_policy *dw_policy_load_tools(const struct dw_source *const *sources, size_t count,
                                       const struct dw_tools *tools, struct dw_diags *diags)
{
    size_t errors = diags->errors, findings = diags->count;
    const struct dw_parse_options options = { .keep_sound_rules = true };
    dw_autopolicy struct dw_policy *policy = dw_policy_parse(sources, count, &options, diags);
    if (!policy)
        return NULL;

    check_asks(policy, diags);
    const struct dw_schema *schema = dw_tools_declare(policy, tools, diags);
    const struct dw_event_schema *events = dw_event_schema_box(&policy->arena, diags);
    bool valid = schema && events && dw_policy_lower(policy, schema, events, NULL, diags) &&
                 dw_tools_validate(policy, diags) && diags->errors == errors;
    dw_diags_sort(diags, findings);
    return valid ? dw_steal(&policy) : NULL;
}

struct dw_policy *dw_policy_load_box(const struct dw_source *const *sources, size_t count,
                                     struct dw_diags *diags)
{
    return dw_policy_load_tools(sources, count, NULL, diags);
}
