// Traces, and the conformance of their events.
#include "lang/data/trace.h"
#include "tests/fuzz/data_input.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    FUZZ_INPUT(input);
    const struct dw_schema *schema = fuzz_schema(&input);
    const struct dw_event_schema *events = dw_event_schema_default(&input.arena, &input.diags);
    const struct dw_source *source = fuzz_source(&input, data, size);
    struct dw_trace trace = { 0 };
    if (!fuzz_outcome(&input,
                      source && dw_trace_parse(&input.arena, source, schema, &trace, &input.diags)))
        return 0;
    for (size_t i = 0; i < trace.count; i++) {
        struct dw_error err;
        struct dw_value copy;
        dw_conform_event(schema, events, &trace.events[i], &err);
        if (!dw_value_copy(&input.arena, trace.events[i].logged, &copy) ||
            !dw_value_equal(copy, trace.events[i].logged))
            abort();
    }
    return 0;
}
