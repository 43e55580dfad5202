// gateway/upstream/libcurl.h: what every user of libcurl needs.
#pragma once

#include <curl/curl.h>

#include "gateway/http/message.h"

// Must succeed before any other call of libcurl.
DW_MUST_CHECK bool dw_libcurl_start(void);

// Sends what it can from `bytes` on a CONNECT_ONLY handle. False if the connection broke.
DW_MUST_CHECK bool dw_libcurl_send(CURL *easy, struct dw_queue *bytes);

DW_MUST_CHECK bool dw_libcurl_add_line(struct curl_slist **list, const char *line);
// `if_empty` follows the name of a field that has no value: ";" for headers, ": " for trailers.
DW_MUST_CHECK bool dw_libcurl_add_headers(struct curl_slist **list, const struct dw_headers *fields,
                                          const char *if_empty);
