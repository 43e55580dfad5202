// HTTP/2 to an upstream server. libcurl only connects: its own HTTP/2 drops a request's trailers,
// and loses a reply that ends before its request does, as a gRPC error may.
//
// A session carries one call at a time, and is kept for the next.
#include <inttypes.h>
#include <utlist.h>

#include "gateway/http/frames.h"
#include "gateway/upstream/call.h"

enum {
    STREAM_WINDOW = 2 << 20,
    WRITE_SIZE = 64 << 10,
    KEPT_SESSIONS = 32,
    KEPT_MILLISECONDS = 60000
};

struct dw_session {
    struct dw_pool *pool;
    char *destination;
    CURL *easy;
    curl_socket_t fd;
    nghttp2_session *frames;
    struct dw_queue writing;
    struct dw_call *call; // NULL while it is kept.
    int32_t stream;       // 0 once it has closed.
    size_t unacknowledged;
    bool deferred, broken;
    uint64_t kept_at;
    struct dw_session *prev, *next;
};

static void free_session(struct dw_session *session)
{
    nghttp2_session_del(session->frames);
    dw_pool_free_handle(session->pool, session->easy);
    dw_queue_clear(&session->writing);
    free(session->destination);
    free(session);
}

static struct dw_call *call_of(const struct dw_session *session, int32_t stream)
{
    return stream != 0 && stream == session->stream ? session->call : NULL;
}

static int on_header(nghttp2_session *frames, const nghttp2_frame *frame, const uint8_t *name,
                     size_t name_len, const uint8_t *value, size_t value_len, uint8_t flags,
                     void *context)
{
    (void)frames, (void)flags;
    struct dw_call *call = call_of(context, frame->hd.stream_id);
    if (!call)
        return 0;
    struct dw_http_message *reply = &call->reply;
    call->head_size += name_len + value_len;
    // nghttp2 has checked that the only pseudo-header is a status of three digits.
    if (name[0] == ':')
        reply->status = (int)strtol((const char *)value, NULL, 10);
    else if (call->head_size > DW_REPLY_HEAD_MAX ||
             !dw_headers_add_checked(reply->head_complete ? &reply->trailers : &reply->headers,
                                     call->arena, (struct dw_str){ (const char *)name, name_len },
                                     (struct dw_str){ (const char *)value, value_len }))
        return NGHTTP2_ERR_CALLBACK_FAILURE;
    return 0;
}

static int on_frame(nghttp2_session *frames, const nghttp2_frame *frame, void *context)
{
    (void)frames;
    struct dw_call *call = call_of(context, frame->hd.stream_id);
    if (!call || (frame->hd.type != NGHTTP2_HEADERS && frame->hd.type != NGHTTP2_DATA))
        return 0;
    struct dw_http_message *reply = &call->reply;
    if (reply->status < 200) {
        *reply = (struct dw_http_message){ 0 };
        return 0;
    }
    if (!reply->head_complete && !dw_headers_length(&reply->headers, &reply->length))
        return NGHTTP2_ERR_CALLBACK_FAILURE;
    reply->head_complete = true;
    reply->complete = frame->hd.flags & NGHTTP2_FLAG_END_STREAM;
    return 0;
}

static int on_data(nghttp2_session *frames, uint8_t flags, int32_t stream, const uint8_t *bytes,
                   size_t len, void *context)
{
    (void)frames, (void)flags;
    struct dw_session *session = context;
    struct dw_call *call = call_of(session, stream);
    if (call)
        dw_buf_add(&call->reply.body.buf, bytes, len);
    session->unacknowledged += len;
    return call && !call->reply.body.buf.failed ? 0 : NGHTTP2_ERR_CALLBACK_FAILURE;
}

static int on_close(nghttp2_session *frames, int32_t stream, uint32_t code, void *context)
{
    (void)frames, (void)code;
    struct dw_session *session = context;
    if (stream == session->stream)
        session->stream = 0;
    return 0;
}

static ssize_t read_body(nghttp2_session *frames, int32_t stream, uint8_t *bytes, size_t capacity,
                         uint32_t *flags, nghttp2_data_source *source, void *context)
{
    (void)source;
    struct dw_session *session = context;
    struct dw_call *call = session->call;
    ssize_t result = dw_http2_read_body(frames, stream, &call->outgoing, call->outgoing_ended,
                                        &call->trailers, bytes, capacity, flags);
    session->deferred = result == NGHTTP2_ERR_DEFERRED;
    return result;
}

static bool submit(struct dw_session *session, struct dw_call *call)
{
    struct dw_arena *arena = call->arena;
    struct dw_headers head = { 0 };
    dw_headers_add(&head, arena, ":method", call->method);
    dw_headers_add(&head, arena, ":scheme", call->tls ? "https" : "http");
    dw_headers_add(&head, arena, ":authority", dw_headers_get(&call->headers, "host"));
    dw_headers_add(&head, arena, ":path", call->target);
    for (size_t i = 0; i < call->headers.count; i++)
        dw_headers_add(&head, arena, call->headers.items[i].name, call->headers.items[i].value);
    dw_headers_remove(&head, "host");
    if (call->has_body && call->length >= 0)
        dw_headers_add(&head, arena, "content-length",
                       dw_arena_printf(arena, "%" PRId64, call->length));
    if (call->takes_trailers)
        dw_headers_add(&head, arena, "te", "trailers");
    const nghttp2_nv *fields = dw_http2_fields(arena, &head);
    nghttp2_data_provider body = { .read_callback = read_body };
    session->call = call;
    call->session = session;
    call->connected = true;
    session->stream = fields ? nghttp2_submit_request(session->frames, NULL, fields, head.count,
                                                      call->length != 0 ? &body : NULL, NULL)
                             : -1;
    return session->stream > 0;
}

static bool start_frames(struct dw_session *session)
{
    static const nghttp2_settings_entry settings[] = {
        { NGHTTP2_SETTINGS_ENABLE_PUSH, 0 },
        { NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, STREAM_WINDOW },
    };
    nghttp2_session_callbacks *callbacks = NULL;
    nghttp2_option *options = dw_http2_options_new();
    bool ok = options && !nghttp2_session_callbacks_new(&callbacks);
    if (ok) {
        nghttp2_session_callbacks_set_on_header_callback(callbacks, on_header);
        nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, on_frame);
        nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
        nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_close);
        ok = !nghttp2_session_client_new2(&session->frames, callbacks, session, options) &&
             !nghttp2_submit_settings(session->frames, 0, settings, DW_COUNT(settings)) &&
             !nghttp2_session_set_local_window_size(session->frames, 0, 0,
                                                    DW_HTTP2_CONNECTION_WINDOW);
    }
    nghttp2_session_callbacks_del(callbacks);
    nghttp2_option_del(options);
    return ok;
}

static const char *destination_of(const struct dw_call *call)
{
    return dw_arena_printf(call->arena, "%d %s %u %s", call->tls, call->host, call->port,
                           call->proxy ? call->proxy : call->address);
}

bool dw_session_begin(struct dw_call *call)
{
    const char *destination = destination_of(call);
    struct dw_session *session = destination ? calloc(1, sizeof *session) : NULL;
    if (!session)
        return false;
    *session =
        (struct dw_session){ call->pool, strdup(destination), dw_steal(&call->easy), .fd = -1 };
    if (session->destination &&
        !dw_curl.easy_getinfo(session->easy, CURLINFO_ACTIVESOCKET, &session->fd) &&
        session->fd >= 0 && start_frames(session))
        return submit(session, call);
    free_session(session);
    return false;
}

static bool receive_some(struct dw_session *session)
{
    char *scratch = session->pool->loop->scratch;
    size_t len = 0;
    CURLcode code = dw_curl.easy_recv(session->easy, scratch, DW_LOOP_SCRATCH, &len);
    if (code == CURLE_AGAIN)
        return false;
    session->broken |= code != CURLE_OK || len == 0 ||
                       nghttp2_session_mem_recv(session->frames, (uint8_t *)scratch, len) < 0;
    return true;
}

bool dw_session_resume(struct dw_call *call)
{
    struct dw_pool *pool = call->pool;
    const char *destination = destination_of(call);
    for (struct dw_session *session = pool->sessions, *next; session && destination;
         session = next) {
        next = session->next;
        bool old = uv_now(&pool->loop->uv) - session->kept_at > KEPT_MILLISECONDS;
        if (!old && strcmp(session->destination, destination) != 0)
            continue;
        DL_DELETE(pool->sessions, session);
        pool->session_count--;
        // The server may have said goodbye meanwhile.
        for (int reads = 0; !old && !session->broken && receive_some(session); reads++)
            session->broken |= reads > KEPT_SESSIONS;
        if (!old && !session->broken && nghttp2_session_check_request_allowed(session->frames)) {
            if (!submit(session, call))
                dw_call_fail(call, NULL);
            return true;
        }
        free_session(session);
    }
    return false;
}

static bool send_some(struct dw_session *session)
{
    struct dw_queue *writing = &session->writing;
    const uint8_t *bytes;
    ssize_t len = 0;
    // A write that would block must be repeated with the same bytes.
    if (dw_queue_len(writing) == 0) {
        while (dw_queue_len(writing) < WRITE_SIZE &&
               (len = nghttp2_session_mem_send(session->frames, &bytes)) > 0)
            dw_buf_add(&writing->buf, bytes, (size_t)len);
    }
    size_t before = dw_queue_len(writing);
    session->broken |= len < 0 || !dw_libcurl_send(session->easy, writing);
    return dw_queue_len(writing) < before;
}

bool dw_session_advance(struct dw_call *call)
{
    struct dw_session *session = call->session;
    bool moved = receive_some(session);
    if (session->unacknowledged > 0 && session->stream && dw_queue_has_room(&call->reply.body) &&
        nghttp2_session_consume(session->frames, session->stream, session->unacknowledged) == 0)
        session->unacknowledged = 0;
    if (session->deferred && (dw_queue_len(&call->outgoing) > 0 || call->outgoing_ended))
        session->deferred = nghttp2_session_resume_data(session->frames, session->stream) != 0;
    moved |= !session->broken && send_some(session);
    int events = UV_READABLE | (dw_queue_len(&session->writing) ? UV_WRITABLE : 0);
    if (call->reply.complete)
        call->state = DW_CALL_DONE;
    else if (session->broken || !session->stream || !nghttp2_session_want_read(session->frames) ||
             !dw_pool_watch(call->pool, session->fd, events, call->owner))
        dw_call_fail(call, "the upstream server ended the HTTP/2 stream before its reply");
    if (call->state != DW_CALL_RUNNING)
        (void)!dw_pool_watch(call->pool, session->fd, 0, NULL);
    return moved;
}

void dw_session_release(struct dw_call *call)
{
    struct dw_session *session = dw_steal(&call->session);
    if (!session)
        return;
    struct dw_pool *pool = session->pool;
    if (!dw_pool_watch(pool, session->fd, 0, NULL) || call->state != DW_CALL_DONE ||
        session->stream || session->broken ||
        nghttp2_session_consume_connection(session->frames, session->unacknowledged) != 0) {
        free_session(session);
        return;
    }
    session->call = NULL;
    session->unacknowledged = 0;
    session->deferred = false;
    session->kept_at = uv_now(&pool->loop->uv);
    DL_APPEND(pool->sessions, session);
    if (++pool->session_count > KEPT_SESSIONS) {
        struct dw_session *oldest = pool->sessions;
        DL_DELETE(pool->sessions, oldest);
        pool->session_count--;
        free_session(oldest);
    }
}
