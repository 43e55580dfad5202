#include "gateway/http/frames.h"

nghttp2_option *dw_http2_options_new(void)
{
    nghttp2_option *options = NULL;
    if (nghttp2_option_new(&options) != 0)
        return NULL;
    nghttp2_option_set_no_auto_window_update(options, 1);
    nghttp2_option_set_no_closed_streams(options, 1);
    nghttp2_option_set_max_send_header_block_length(options, 8 * DW_HTTP_HEAD_MAX);
    // Values are trimmed, as over HTTP/1.
    nghttp2_option_set_no_rfc9113_leading_and_trailing_ws_validation(options, 1);
    return options;
}

nghttp2_nv *dw_http2_fields(struct dw_arena *arena, const struct dw_headers *headers)
{
    nghttp2_nv *fields = DW_NEW_ARRAY(arena, nghttp2_nv, headers->count);
    for (size_t i = 0; fields && i < headers->count; i++) {
        const struct dw_header *header = &headers->items[i];
        // Never indexed: the size of a compressed head could otherwise confirm a guess.
        fields[i] =
            (nghttp2_nv){ (uint8_t *)header->name, (uint8_t *)header->value, strlen(header->name),
                          strlen(header->value), NGHTTP2_NV_FLAG_NO_INDEX };
    }
    return arena->failed ? NULL : fields;
}

ssize_t dw_http2_read_body(nghttp2_session *session, int32_t stream, struct dw_queue *body,
                           bool ended, const struct dw_headers *trailers, uint8_t *bytes,
                           size_t capacity, uint32_t *flags)
{
    struct dw_str waiting = dw_queue_peek(body);
    if (waiting.len == 0 && !ended)
        return NGHTTP2_ERR_DEFERRED;
    size_t len = waiting.len < capacity ? waiting.len : capacity;
    memcpy(bytes, waiting.data, len);
    dw_queue_consume(body, len);
    if (len < waiting.len || !ended)
        return (ssize_t)len;
    *flags |= NGHTTP2_DATA_FLAG_EOF;
    if (trailers->count == 0)
        return (ssize_t)len;
    *flags |= NGHTTP2_DATA_FLAG_NO_END_STREAM;
    dw_autoarena struct dw_arena arena = { 0 };
    const nghttp2_nv *fields = dw_http2_fields(&arena, trailers);
    return fields && nghttp2_submit_trailer(session, stream, fields, trailers->count) == 0
               ? (ssize_t)len
               : NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
}
