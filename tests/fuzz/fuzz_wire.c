#include "config/egress/wire.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct dw_str input = { (const char *)data, size };
    dw_autoarena struct dw_arena arena = { 0 };
    struct dw_codec reader = { .in = input, .arena = &arena };
    struct dw_step step = { 0 };
    dw_codec_step(&reader, &step);
    if (reader.failed)
        return 0;
    // Writing it again reads every text and list that the supervisor would.
    dw_autobuf struct dw_buf out = { 0 };
    dw_codec_step(&(struct dw_codec){ .out = &out }, &step);
    if (out.failed || !step.subject.host)
        abort();
    return 0;
}
