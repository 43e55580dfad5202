// Lists of MCP tools.
#include "lang/types/mcp.h"
#include "tests/fuzz/data_input.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    FUZZ_INPUT(input);
    dw_autobuf struct dw_buf schema = { 0 };
    const struct dw_source *source = fuzz_source(&input, data, size);
    fuzz_outcome(&input, source && dw_mcp_schema(source, &schema, &input.diags));
    return 0;
}
