// Lowering and validation of whatever parses.
#include "lang/policy.h"
#include "lang/types/providers.h"
#include "tests/fuzz/data_input.h"

static const char providers_text[] =
    "{\"availableProviders\": {\"N::F\": {\"argumentTypes\": [{\"paramType\": \"string\"}],"
    " \"outputType\": {\"paramType\": \"long\"}, \"availableMethods\": {\"m\": {"
    " \"argumentTypes\": [{\"paramType\": \"set\"}], \"outputType\": {\"paramType\": "
    "\"bool\"}}}}}}";

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    FUZZ_INPUT(input);
    const struct dw_source *source = fuzz_source(&input, data, size);
    const struct dw_parse_options options = { .packs_only = true };
    dw_autopolicy struct dw_policy *policy =
        source ? dw_policy_parse(&source, 1, &options, &input.diags) : NULL;
    if (!policy)
        return 0;
    const struct dw_providers *providers = dw_providers_parse(
        &input.arena, fuzz_source(&input, providers_text, strlen(providers_text)), &input.diags);
    fuzz_outcome(&input,
                 dw_policy_lower(policy, fuzz_schema(&input), NULL, providers, &input.diags) &&
                     dw_policy_validate(policy, &input.diags));
    return 0;
}
