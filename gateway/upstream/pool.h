// gateway/upstream/pool.h: libcurl's multi handle on the loop, with its kept connections.
//
// A kept connection is reused only for the same name, port and dialled address.
#pragma once

#include "gateway/io/loop.h"
#include "gateway/tls/trust.h"
#include "gateway/upstream/libcurl.h"

// Set `loop` and `root_paths`. The rest is made at the first call.
struct dw_pool {
    struct dw_loop *loop;
    struct dw_root_paths root_paths;
    X509_STORE *roots;

    CURLM *multi;
    uv_timer_t timer;
    struct dw_task due;              // libcurl has work that waits for no socket.
    struct dw_pool_socket **sockets; // By descriptor.
    size_t socket_count;
    struct dw_session *sessions; // Idle HTTP/2 connections, the oldest first.
    size_t session_count;
};

// A handle that uses this pool's sockets and roots, and nothing from the environment; or NULL.
CURL *dw_pool_new_handle(struct dw_pool *pool);
void dw_pool_free_handle(struct dw_pool *pool, CURL *easy);
// Makes the handle offer HTTP/2 in its TLS hello, without libcurl then speaking it.
DW_MUST_CHECK bool dw_pool_offer_http2(CURL *easy);

// Takes over the socket of a finished CONNECT_ONLY handle: `owner` is woken for these events.
DW_MUST_CHECK bool dw_pool_watch(struct dw_pool *pool, int fd, int events, struct dw_task *owner);
