#include "gateway/net/dns.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct dw_str input = { (const char *)data, size };
    struct dw_dns_names names = { 0 };
    dw_autobuf struct dw_buf reply = { 0 };
    // The reply repeats the query's id, and always fits a plain UDP answer.
    if (dw_dns_answer(&names, input, &reply) &&
        (reply.len > 512 || memcmp(reply.data, data, 2) != 0))
        abort();
    dw_dns_names_free(&names);
    return 0;
}
