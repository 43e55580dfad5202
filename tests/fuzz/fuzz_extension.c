// decimal, datetime, duration and ip. What is accepted must read the same after printing.
#include "tests/fuzz/data_input.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    for (enum dw_kind kind = DW_DECIMAL; kind <= DW_IP; kind++) {
        dw_autobuf struct dw_buf printed = { 0 };
        struct dw_ip ips[2];
        struct dw_value first, second;
        if (dw_extension_parse(kind, (struct dw_str){ (const char *)data, size }, &ips[0],
                               &first) &&
            dw_extension_print(&printed, first) &&
            !(dw_extension_parse(kind, dw_buf_str(&printed), &ips[1], &second) &&
              dw_value_equal(first, second)))
            abort();
    }
    return 0;
}
