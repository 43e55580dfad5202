// gateway/tls/server.h: the TLS that the gateway speaks to the box.
#pragma once

#include "config/egress/names.h"
#include "gateway/io/stream.h"
#include "gateway/tls/issuer.h"

// All but `issuer` is made at the first handshake.
struct dw_tls_server {
    struct dw_issuer *issuer;
    SSL_CTX *context;
    BIO_METHOD *method;
};

// What a handshake told. Set `host` first, to the name that the box connected to.
struct dw_tls_hello {
    char host[DW_HOST_MAX + 1]; // Replaced by the server name, if the hello has one.
    bool http2, only_http2;
};

// `hello` must outlive the stream.
void dw_tls_server_accept(struct dw_tls_server *server, struct dw_stream *stream,
                          struct dw_tls_hello *hello);
void dw_tls_server_free(struct dw_tls_server *server);
