// Parses a scenario file and plays it against two of the packs.
#include "cli/scenario/play.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum { MOST_REPEATS = 20 };

static const struct dw_policy *shared_policy(void)
{
    static struct dw_policy *policy;
    if (policy)
        return policy;
    dw_autoarena struct dw_arena arena = { 0 };
    dw_autodiags struct dw_diags diags = { 0 };
    struct dw_str text = DW_STR("import \"tested-push\"; import \"no-exfiltration\"; permit "
                                "(principal, action, resource);");
    const struct dw_source *source = dw_source_from_text(&arena, "p.dw", text, &diags);
    policy = dw_policy_load_box(&source, 1, &diags);
    if (!policy)
        abort();
    return policy;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    dw_autoarena struct dw_arena arena = { 0 };
    dw_autodiags struct dw_diags diags = { 0 };
    dw_autobuf struct dw_buf text = { 0 };
    const struct dw_source *source =
        dw_source_from_text(&arena, "s", (struct dw_str){ (const char *)data, size }, &diags);
    struct dw_script *script = source ? dw_script_parse(&arena, source, &diags) : NULL;
    if (!script != (diags.errors > 0))
        abort();
    const struct dw_policy *policy = shared_policy();
    for (size_t i = 0; script && i < script->scenario_count; i++) {
        size_t repeats = 0;
        for (size_t j = 0; j < script->scenarios[i].step_count; j++)
            repeats += script->scenarios[i].steps[j].times - 1;
        struct dw_scenery scenery = { policy, dw_reach_new(&arena, policy),
                                      dw_scenery_default_plan(&arena, "/home/me",
                                                              script->workspace ? script->workspace
                                                                                : "~/w"),
                                      DW_NEW_ARRAY(&arena, bool, policy->rule_count), &text };
        if (repeats <= MOST_REPEATS && !dw_scenario_play(&scenery, &script->scenarios[i], &diags) &&
            diags.errors == 0)
            abort();
    }
    dw_diags_print(&text, &diags);
    return 0;
}
