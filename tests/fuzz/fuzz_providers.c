// providers.json.
#include "lang/types/providers.h"
#include "tests/fuzz/data_input.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    FUZZ_INPUT(input);
    const struct dw_source *source = fuzz_source(&input, data, size);
    const struct dw_providers *providers =
        source ? dw_providers_parse(&input.arena, source, &input.diags) : NULL;
    fuzz_outcome(&input, providers != NULL);
    for (size_t i = 0; providers && i < providers->count; i++) {
        const struct dw_type *output = providers->items[i].function.output;
        struct dw_value result;
        struct dw_error err;
        if (dw_provider_result(&input.arena, output, dw_string(DW_STR("ok")), &result, &err) &&
            result.kind != output->kind)
            abort();
    }
    return 0;
}
