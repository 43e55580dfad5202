#include "config/egress/names.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct dw_str input = { (const char *)data, size };
    dw_autobuf struct dw_buf once = { 0 };
    dw_autobuf struct dw_buf twice = { 0 };
    // What is sent must mean to the next reader what it meant to the rules.
    if (dw_url_path_canonical(input, &once) &&
        (!dw_url_path_canonical(dw_buf_str(&once), &twice) ||
         !dw_str_equal(dw_buf_str(&once), dw_buf_str(&twice)) || strstr(once.data, "/../") ||
         strpbrk(once.data, " \r\n\\?#")))
        abort();
    struct dw_authority first, second;
    dw_buf_clear(&once);
    if (!dw_authority_parse(input, &first))
        return 0;
    dw_authority_print(&once, first.host, first.port);
    if (!dw_authority_parse(dw_buf_str(&once), &second) || strcmp(first.host, second.host) != 0 ||
        first.port != second.port)
        abort();
    return 0;
}
