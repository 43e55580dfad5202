#include "gateway/http/parser.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

// Prints the message that is read when `input` arrives in parts of that size, if it is whole.
static void describe(llhttp_type_t type, struct dw_str input, size_t part_size, struct dw_buf *out)
{
    dw_autoarena struct dw_arena arena = { 0 };
    struct dw_http_message message = { 0 };
    struct dw_http_parser parser = { 0 };
    struct dw_queue in = { 0 };
    dw_http_parser_start(&parser, type, &message, &arena);
    bool ok = true;
    for (struct dw_str part;
         ok && !message.complete && input.len > 0 && dw_str_take(&input, part_size, &part);) {
        dw_buf_add_str(&in.buf, part);
        ok = dw_http_parser_feed(&parser, &in);
    }
    if (ok && message.complete) {
        dw_buf_printf(out, "%s %zu\n", message.target ? message.target : "",
                      input.len + dw_queue_len(&in));
        dw_headers_print(out, &message.headers);
        dw_buf_add_str(out, dw_queue_peek(&message.body));
        dw_headers_print(out, &message.trailers);
    }
    dw_queue_clear(&in);
    dw_queue_clear(&message.body);
    dw_http_parser_free(&parser);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct dw_str input = { (const char *)data, size };
    for (llhttp_type_t type = HTTP_REQUEST; type <= HTTP_RESPONSE; type++) {
        dw_autobuf struct dw_buf whole = { 0 };
        dw_autobuf struct dw_buf bytewise = { 0 };
        describe(type, input, size, &whole);
        describe(type, input, 1, &bytewise);
        if (!dw_str_equal(dw_buf_str(&whole), dw_buf_str(&bytewise)))
            abort();
    }
    return 0;
}
