// Whatever decodes must encode to bytes that decode to the same value.
#include "engine/store/codec.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    dw_autoarena struct dw_arena arena = { 0 };
    struct dw_value value, again;
    if (!dw_value_decode(&arena, (struct dw_str){ (const char *)data, size }, &value))
        return 0;
    dw_autobuf struct dw_buf bytes = { 0 };
    dw_value_encode(&bytes, value);
    if (bytes.failed || !dw_value_decode(&arena, dw_buf_str(&bytes), &again) ||
        !dw_value_equal(value, again))
        abort();
    return 0;
}
