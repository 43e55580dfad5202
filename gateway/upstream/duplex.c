// A tunnel or a WebSocket. libcurl only connects; the bytes, and the handshake, are ours.
#include <sys/socket.h>

#include "gateway/upstream/call.h"

// A write that would block must be repeated with the same bytes, so they are set aside.
enum { WRITE_SIZE = 64 << 10 };

struct dw_duplex {
    curl_socket_t fd;
    struct dw_queue writing, unparsed;
    struct dw_http_parser parser;
    bool raw; // The handshake is over.
    bool sent_end;
};

bool dw_duplex_begin(struct dw_call *call)
{
    struct dw_duplex *duplex = call->duplex = calloc(1, sizeof *duplex);
    if (!duplex)
        return false;
    duplex->fd = -1;
    if (dw_curl.easy_getinfo(call->easy, CURLINFO_ACTIVESOCKET, &duplex->fd) || duplex->fd < 0)
        return false;
    if (call->kind == DW_CALL_TUNNEL) {
        duplex->raw = call->reply.head_complete = true;
        call->reply.status = 200;
        call->reply.length = -1;
        return true;
    }
    struct dw_buf *head = &duplex->writing.buf;
    dw_buf_printf(head, "GET %s HTTP/1.1\r\n", call->target);
    dw_headers_print(head, &call->headers);
    dw_buf_add_text(head, "Connection: Upgrade\r\nUpgrade: websocket\r\n\r\n");
    dw_http_parser_start(&duplex->parser, HTTP_RESPONSE, &call->reply, call->arena);
    return !head->failed;
}

static bool send_some(struct dw_call *call, struct dw_duplex *duplex)
{
    size_t waiting = duplex->raw ? dw_queue_len(&call->outgoing) : 0;
    if (dw_queue_len(&duplex->writing) == 0)
        dw_queue_move(&duplex->writing, &call->outgoing,
                      waiting < WRITE_SIZE ? waiting : WRITE_SIZE);
    size_t before = dw_queue_len(&duplex->writing);
    if (!dw_libcurl_send(call->easy, &duplex->writing))
        dw_call_fail(call, "the upstream connection broke");
    if (before == 0 && duplex->raw && call->outgoing_ended && !duplex->sent_end) {
        duplex->sent_end = true;
        (void)shutdown(duplex->fd, SHUT_WR);
    }
    return dw_queue_len(&duplex->writing) < before;
}

static void read_handshake(struct dw_call *call, struct dw_duplex *duplex, struct dw_str bytes)
{
    struct dw_http_message *reply = &call->reply;
    dw_buf_add_str(&duplex->unparsed.buf, bytes);
    if (bytes.len == 0)
        dw_http_parser_finish(&duplex->parser);
    if (bytes.len == 0 ? !reply->complete
                       : !dw_http_parser_feed(&duplex->parser, &duplex->unparsed) ||
                             (reply->complete && reply->status < 200 && reply->status != 101)) {
        reply->head_complete &= reply->status >= 200;
        dw_call_fail(call, "the reply to the WebSocket handshake is malformed");
    } else if (reply->complete && reply->status == 101) {
        duplex->raw = true;
        reply->complete = false;
        reply->length = -1;
        dw_queue_move(&reply->body, &duplex->unparsed, dw_queue_len(&duplex->unparsed));
    }
}

static bool receive_some(struct dw_call *call, struct dw_duplex *duplex)
{
    if (call->reply.complete || !dw_queue_has_room(&call->reply.body))
        return false;
    char *scratch = call->pool->loop->scratch;
    size_t len = 0;
    CURLcode code = dw_curl.easy_recv(call->easy, scratch, DW_LOOP_SCRATCH, &len);
    if (code == CURLE_AGAIN)
        return false;
    if (code != CURLE_OK)
        dw_call_fail(call, "the upstream connection broke");
    else if (!duplex->raw)
        read_handshake(call, duplex, (struct dw_str){ scratch, len });
    else if (len > 0)
        dw_buf_add(&call->reply.body.buf, scratch, len);
    else
        call->reply.complete = true;
    return true;
}

bool dw_duplex_advance(struct dw_call *call)
{
    struct dw_duplex *duplex = call->duplex;
    bool moved = send_some(call, duplex);
    moved |= receive_some(call, duplex);
    bool reading = !call->reply.complete && dw_queue_has_room(&call->reply.body);
    int events = (reading ? UV_READABLE : 0) | (dw_queue_len(&duplex->writing) ? UV_WRITABLE : 0);
    if (!dw_pool_watch(call->pool, duplex->fd, events, call->owner) || call->reply.body.buf.failed)
        dw_call_fail(call, NULL);
    // Only a tunnel stays open in one direction.
    if (call->state == DW_CALL_RUNNING && call->reply.complete &&
        (duplex->sent_end || call->kind == DW_CALL_WEBSOCKET))
        call->state = DW_CALL_DONE;
    return moved;
}

void dw_duplex_free(struct dw_call *call)
{
    dw_autofree struct dw_duplex *duplex = dw_steal(&call->duplex);
    if (!duplex)
        return;
    // A cut stream must not look as if it had ended.
    if (duplex->fd >= 0 && dw_pool_watch(call->pool, duplex->fd, 0, NULL) &&
        call->state != DW_CALL_DONE && !duplex->sent_end)
        (void)setsockopt(duplex->fd, SOL_SOCKET, SO_LINGER, &(struct linger){ .l_onoff = 1 },
                         sizeof(struct linger));
    dw_queue_clear(&duplex->writing);
    dw_queue_clear(&duplex->unparsed);
    dw_http_parser_free(&duplex->parser);
}
