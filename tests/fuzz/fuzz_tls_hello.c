#include "gateway/tls/server.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct dw_str input = { (const char *)data, size };
    static struct dw_tls_server server;
    if (!server.issuer && !(server.issuer = dw_issuer_new(&(struct dw_error){ 0 })))
        abort();
    struct dw_stream stream = { .fd = -1 };
    struct dw_tls_hello hello = { .host = "api.test" };
    dw_buf_add_str(&stream.in.buf, input);
    dw_tls_server_accept(&server, &stream, &hello);
    // Without the rest of a handshake, no plain text can come out.
    if (dw_queue_len(&stream.in) > 0)
        abort();
    dw_stream_close(&stream);
    return 0;
}
