// Raw bytes in both directions: a tunnel, or a WebSocket after its handshake.
#include "gateway/front/client.h"

void dw_relay_open_tunnel(struct dw_client *client)
{
    dw_exchange_free(client->exchange);
    client->exchange = dw_client_new_exchange(client);
    if (!client->exchange) {
        dw_client_close(client, false);
        return;
    }
    client->exchange->kind = DW_CALL_TUNNEL;
    dw_exchange_begin(client->exchange, client->peer);
    dw_client_enter(client, DW_CLIENT_RELAY);
}

// True once the tunnel is open. A refused client may yet speak HTTP or TLS, and be told why.
static bool await_tunnel(struct dw_client *client)
{
    struct dw_http_message *reply = &client->exchange->reply;
    struct dw_buf *out = &client->stream.out.buf;
    if (!reply->head_complete)
        return false;
    bool open = reply->status == 200;
    if (client->speaks_to_proxy) {
        dw_http1_print_connect_reply(out, reply);
        client->speaks_to_proxy = false;
        if (!open)
            dw_client_close(client, true);
    } else if (!open && client->peer->state == DW_PEER_DENIED) {
        dw_exchange_free(dw_steal(&client->exchange));
        dw_client_enter(client, DW_CLIENT_SNIFFING);
    } else if (!open) {
        dw_client_close(client, false);
    }
    return open;
}

bool dw_relay_advance(struct dw_client *client)
{
    struct dw_stream *stream = &client->stream;
    struct dw_exchange *exchange = client->exchange;
    bool moved = false;
    if (!client->relaying) {
        moved = dw_exchange_advance(exchange);
        client->relaying = await_tunnel(client);
        if (!client->relaying)
            return moved;
    }
    if (dw_exchange_wants_body(exchange)) {
        moved |= dw_stream_fill(stream);
        dw_queue_move(&exchange->request.body, &stream->in, dw_queue_len(&stream->in));
        exchange->request.complete = stream->ended && !stream->failed;
    }
    moved |= dw_exchange_advance(exchange);
    size_t len = dw_queue_len(&exchange->reply.body);
    if (len > 0 && dw_stream_backlog(stream) < DW_HIGH_WATER) {
        dw_queue_move(&stream->out, &exchange->reply.body, len);
        moved = true;
    }
    bool delivered = exchange->reply.complete && dw_queue_len(&exchange->reply.body) == 0;
    if (exchange->broken || (delivered && exchange->phase == DW_PHASE_OVER)) {
        dw_client_close(client, !exchange->broken);
    } else if (delivered && !stream->tls && !client->sent_end && dw_stream_backlog(stream) == 0) {
        client->sent_end = true;
        (void)shutdown(stream->fd, SHUT_WR);
    }
    return moved;
}
