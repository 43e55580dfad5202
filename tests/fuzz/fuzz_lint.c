// Runs the lints and the reach analysis on whatever loads as a box's policy.
#include "lang/box/reach.h"
#include "lang/lint/lint.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    dw_autoarena struct dw_arena arena = { 0 };
    dw_autodiags struct dw_diags diags = { 0 };
    const struct dw_source *source = dw_source_from_text(
        &arena, "/nonexistent/p.dw", (struct dw_str){ (const char *)data, size }, &diags);
    dw_autopolicy struct dw_policy *policy = source ? dw_policy_load_box(&source, 1, &diags) : NULL;
    if (!policy)
        return 0;
    const char *paths[] = { "~/w/.env" };
    struct dw_lint_destination to = { .host = "a.test", .port = 443, .subdomains = size % 2 };
    struct dw_lint_setting setting = { .home = "/home/me",
                                       .workspace = "~/w",
                                       .unwatched = { paths, 1 },
                                       .secrets = { paths, 1 },
                                       .destinations = &to,
                                       .destination_count = 1,
                                       .portable = true };
    dw_lint_all(policy, &setting, &diags);
    if (!dw_reach_new(&arena, policy))
        abort();
    return 0;
}
