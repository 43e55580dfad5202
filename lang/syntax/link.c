#include "lang/syntax/link.h"

#include "lang/data/json.h"

void dw_rule_name_print(struct dw_buf *out, const struct dw_policy *policy, size_t rule)
{
    if (policy->rules[rule].id.len > 0)
        dw_buf_add_str(out, policy->rules[rule].id);
    else
        dw_buf_printf(out, "policy%zu", rule);
}

// `names` maps each rule's name to its position.
static bool add_name(json_t *names, const struct dw_policy *policy, size_t rule,
                     struct dw_error *err)
{
    dw_autobuf struct dw_buf name = { 0 };
    dw_rule_name_print(&name, policy, rule);
    if (json_object_getn(names, dw_buf_text(&name), name.len))
        return dw_fail(err, 0, "two rules are called `%s`", dw_buf_text(&name));
    if (name.failed ||
        json_object_setn_new(names, name.data, name.len, json_integer((json_int_t)rule)) != 0)
        return dw_fail_memory(err);
    return true;
}

static bool fill_slot(struct dw_policy *policy, struct dw_scope *scope, const json_t *arguments,
                      const char *slot, struct dw_error *err)
{
    const json_t *argument = json_object_get(arguments, slot);
    if (!scope->is_slot)
        return true;
    if (!argument)
        return dw_fail(err, 0, "`args` lacks `%s`", slot);
    scope->uids = DW_NEW(&policy->arena, struct dw_uid);
    if (!scope->uids)
        return dw_fail_memory(err);
    scope->uid_count = 1;
    scope->is_slot = false;
    return dw_uid_from_json(&policy->arena, argument, scope->uids, err) ||
           dw_fail_wrap(err, "`%s`", slot);
}

static bool has_leaf(const struct dw_policy *policy, size_t rule)
{
    for (size_t i = 0; i < policy->leaf_count; i++) {
        if (policy->leaves[i]->rule == rule)
            return true;
    }
    return false;
}

static bool add_link(struct dw_policy *policy, const json_t *link, json_t *names,
                     struct dw_error *err)
{
    const char *template_id = json_string_value(json_object_get(link, "template_id"));
    const char *link_id = json_string_value(json_object_get(link, "link_id"));
    const json_t *arguments = json_object_get(link, "args");
    if (!template_id || !link_id || !*link_id || !json_is_object(arguments))
        return dw_fail(err, 0, "a link needs `template_id`, `link_id` and `args`");

    const json_t *position = json_object_get(names, template_id);
    size_t index = (size_t)json_integer_value(position);
    if (!position || !policy->rules[index].is_template)
        return dw_fail(err, 0, "there is no template `%s`", template_id);
    if (has_leaf(policy, index))
        return dw_fail(err, 0, "`%s` has a temporal condition, and cannot be linked", template_id);

    struct dw_rule rule = policy->rules[index];
    size_t slots = (size_t)rule.principal.is_slot + rule.resource.is_slot;
    if (!fill_slot(policy, &rule.principal, arguments, "?principal", err) ||
        !fill_slot(policy, &rule.resource, arguments, "?resource", err))
        return false;
    if (json_object_size(arguments) != slots)
        return dw_fail(err, 0, "`args` names a slot that `%s` does not have", template_id);

    rule.is_template = false;
    rule.id = (struct dw_str){ dw_arena_copy(&policy->arena, dw_str_of(link_id)), strlen(link_id) };
    if (!rule.id.data)
        return dw_fail_memory(err);
    policy->rules[policy->rule_count++] = rule;
    return add_name(names, policy, policy->rule_count - 1, err);
}

bool dw_policy_link(struct dw_policy *policy, const json_t *links, struct dw_error *err)
{
    if (!json_is_array(links))
        return dw_fail(err, 0, "template links must be a list");
    struct dw_rule *rules =
        DW_NEW_ARRAY(&policy->arena, struct dw_rule, policy->rule_count + json_array_size(links));
    json_auto_t *names = json_object();
    if (!rules || !names)
        return dw_fail_memory(err);
    memcpy(rules, policy->rules, policy->rule_count * sizeof *rules);
    policy->rules = rules;

    for (size_t i = 0; i < policy->rule_count; i++) {
        if (!add_name(names, policy, i, err))
            return false;
    }
    for (size_t i = 0; i < json_array_size(links); i++) {
        if (!add_link(policy, json_array_get(links, i), names, err))
            return dw_fail_wrap(err, "link %zu", i + 1);
    }
    return true;
}
