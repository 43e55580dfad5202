#include "gateway/aws/chunks.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct dw_str input = { (const char *)data, size };
    for (int trailer = 0; trailer < 2; trailer++) {
        struct dw_signer signer = { .scope = "scope" };
        struct dw_aws_chunks chunks = { .signer = &signer, .has_trailer = trailer };
        dw_autobuf struct dw_buf out = { 0 };
        dw_buf_add(&chunks.in.buf, data, size / 2);
        bool ok = dw_aws_chunks_resign(&chunks, false, &out);
        dw_buf_add(&chunks.in.buf, input.data + size / 2, size - size / 2);
        // The declared length of the body must still be true.
        if (ok && dw_aws_chunks_resign(&chunks, true, &out) && out.len != size)
            abort();
        dw_queue_clear(&chunks.in);
    }
    return 0;
}
