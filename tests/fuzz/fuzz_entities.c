// Entities and requests in JSON, with and without a schema.
#include "lang/data/entities.h"
#include "lang/data/json.h"
#include "tests/fuzz/data_input.h"

static void expect_closed(const struct dw_entities *entities)
{
    for (size_t i = 0; entities && i < entities->count; i++) {
        struct dw_value ancestors = entities->items[i].ancestors;
        for (size_t j = 0; j < ancestors.len; j++) {
            const struct dw_entity_data *above = dw_entities_find(entities, ancestors.items[j].uid);
            for (size_t k = 0; above && k < above->parents.len; k++) {
                if (!dw_set_contains(ancestors, above->parents.items[k]))
                    abort();
            }
        }
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    FUZZ_INPUT(input);
    const struct dw_source *source = fuzz_source(&input, data, size);
    json_auto_t *json = source ? dw_json_parse(source, &input.diags) : NULL;
    if (!fuzz_outcome(&input, json != NULL))
        return 0;
    const struct dw_schema *schemas[] = { NULL, fuzz_schema(&input) };
    for (size_t i = 0; i < DW_COUNT(schemas); i++) {
        struct dw_error err;
        struct dw_event request = { 0 };
        expect_closed(dw_entities_from_json(&input.arena, json, schemas[i], &err));
        if (dw_request_from_json(&input.arena, json, schemas[i], &request, &err) &&
            dw_conform_request(schemas[1], &request, &err) && !dw_str_is(request.action.id, "Push"))
            abort();
    }
    return 0;
}
