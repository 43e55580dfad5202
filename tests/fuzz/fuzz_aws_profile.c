#include "gateway/aws/profile.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct dw_str input = { (const char *)data, size };
    dw_autoarena struct dw_arena arena = { 0 };
    struct dw_headers settings = { 0 };
    if (!dw_aws_profile_read(input, size % 2, "default", &arena, &settings) && settings.count > 0)
        abort();
    return 0;
}
