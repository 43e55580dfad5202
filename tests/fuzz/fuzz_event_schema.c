// Event schemas, and the checks that they drive.
#include "tests/fuzz/data_input.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    FUZZ_INPUT(input);
    const struct dw_source *source = fuzz_source(&input, data, size);
    const struct dw_event_schema *events =
        source ? dw_event_schema_parse(&input.arena, source, &input.diags) : NULL;
    if (!fuzz_outcome(&input, events != NULL))
        return 0;
    const struct dw_schema *schema = fuzz_schema(&input);
    struct dw_uid user = { DW_STR("User"), DW_STR("a") };
    struct dw_field branch = { DW_STR("b"), dw_string(DW_STR("main")) };
    struct dw_field logged[] = { { DW_STR("input"), dw_record(&branch, 1) },
                                 { DW_STR("callerPrincipal"), dw_entity(&user) } };
    struct dw_event event = { .action = { DW_STR("Action"), DW_STR("Push") },
                              .principal = dw_entity(&user),
                              .logged = dw_record(logged, DW_COUNT(logged)) };
    for (size_t i = 0; i < events->kind_count; i++) {
        struct dw_error err;
        event.kind = events->kinds[i].name;
        // With no resource, nothing may be decided.
        if (dw_conform_event(schema, events, &event, &err) == DW_ADMIT_DECIDE)
            abort();
    }
    return 0;
}
