// gateway/http/frames.h: what both ends of HTTP/2 do with nghttp2.
#pragma once

#include <nghttp2/nghttp2.h>

#include "gateway/http/message.h"

enum { DW_HTTP2_CONNECTION_WINDOW = 16 << 20 };

// Windows then open only through nghttp2_session_consume. NULL if memory runs out.
nghttp2_option *dw_http2_options_new(void);

// For nghttp2 to copy; it puts the names in lower case. NULL if the arena has failed.
nghttp2_nv *dw_http2_fields(struct dw_arena *arena, const struct dw_headers *headers);

// The work of a data source: takes from `body`, and once that has `ended` submits the trailers.
ssize_t dw_http2_read_body(nghttp2_session *session, int32_t stream, struct dw_queue *body,
                           bool ended, const struct dw_headers *trailers, uint8_t *bytes,
                           size_t capacity, uint32_t *flags);
