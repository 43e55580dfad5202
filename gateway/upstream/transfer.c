// An HTTP request that libcurl frames. It is kept from adding, decoding or following anything.
#include <ctype.h>
#include <strings.h>

#include "config/egress/names.h"
#include "gateway/upstream/call.h"

// A body this small can be sent again if a kept connection turns out to be dead.
enum { REWIND_MAX = 64 << 10 };
enum { SMALL_BUFFER = 16 << 10, LARGE_BUFFER = 64 << 10, OWN_FIELDS_ROOM = 4 << 10 };

static size_t on_upload(char *bytes, size_t size, size_t count, void *context)
{
    struct dw_call *call = context;
    struct dw_str waiting = dw_queue_peek(&call->outgoing);
    size_t len = waiting.len - call->sent;
    if (call->state != DW_CALL_RUNNING)
        return CURL_READFUNC_ABORT;
    if (len == 0 && !call->outgoing_ended) {
        call->paused |= CURLPAUSE_SEND;
        return CURL_READFUNC_PAUSE;
    }
    len = len < size * count ? len : size * count;
    memcpy(bytes, waiting.data + call->sent, len);
    call->sent += len;
    call->cannot_rewind |= call->sent > REWIND_MAX;
    if (call->cannot_rewind) {
        dw_queue_consume(&call->outgoing, call->sent);
        call->sent = 0;
        call->moved = true;
        dw_task_wake(call->owner);
    }
    return len;
}

static int on_rewind(void *context, curl_off_t offset, int origin)
{
    struct dw_call *call = context;
    if (call->cannot_rewind || offset != 0 || origin != SEEK_SET)
        return CURL_SEEKFUNC_FAIL;
    call->sent = 0;
    return CURL_SEEKFUNC_OK;
}

static int on_trailers(struct curl_slist **list, void *context)
{
    const struct dw_call *call = context;
    return dw_libcurl_add_headers(list, &call->trailers, ": ") ? CURL_TRAILERFUNC_OK
                                                               : CURL_TRAILERFUNC_ABORT;
}

static int on_connected(void *context, char *address, char *own_address, int port, int own_port)
{
    (void)address, (void)own_address, (void)port, (void)own_port;
    struct dw_call *call = context;
    call->connected = true;
    dw_task_wake(call->owner);
    return CURL_PREREQFUNC_OK;
}

static bool read_status(struct dw_call *call, struct dw_str line)
{
    struct dw_str version, code;
    if (!dw_str_split(&line, ' ', &version) || !dw_str_split(&line, ' ', &code) || code.len != 3 ||
        !dw_http_is_value(line))
        return false;
    for (size_t i = 0; i < code.len; i++)
        call->reply.status = call->reply.status * 10 + (code.data[i] - '0');
    call->reply.reason = dw_arena_copy(call->arena, line);
    return call->reply.reason && call->reply.status >= 100 && call->reply.status <= 999 &&
           call->reply.status != 101;
}

static bool read_field(struct dw_call *call, struct dw_headers *fields, struct dw_str line)
{
    struct dw_str name;
    if (isblank((unsigned char)line.data[0]) && fields->count > 0) {
        const char **value = &fields->items[fields->count - 1].value;
        line = dw_http_trim(line);
        const char *unfolded = dw_arena_printf(call->arena, "%s %.*s", *value, DW_STR_ARGS(line));
        *value = unfolded ? unfolded : "";
        call->head_size += strlen(*value);
        return unfolded && dw_http_is_value(line);
    }
    return memchr(line.data, ':', line.len) && dw_str_split(&line, ':', &name) &&
           dw_headers_add_checked(fields, call->arena, dw_http_trim(name), line);
}

static bool end_head(struct dw_call *call)
{
    struct dw_http_message *reply = &call->reply;
    if (reply->status < 200) {
        *reply = (struct dw_http_message){ 0 };
        return true;
    }
    const char *coding = dw_headers_get(&reply->headers, "transfer-encoding");
    reply->length = -1;
    reply->head_complete = coding ? strcasecmp(coding, "chunked") == 0
                                  : dw_headers_length(&reply->headers, &reply->length);
    dw_task_wake(call->owner);
    return reply->head_complete;
}

static size_t on_line(char *bytes, size_t size, size_t count, void *context)
{
    struct dw_call *call = context;
    struct dw_http_message *reply = &call->reply;
    struct dw_str line = { bytes, size * count };
    line.len -= dw_str_ends(line, DW_STR("\n"));
    line.len -= dw_str_ends(line, DW_STR("\r"));
    call->head_size += size * count;
    bool ok = call->head_size <= DW_REPLY_HEAD_MAX;
    if (line.len == 0)
        ok = ok && (reply->head_complete || end_head(call));
    else if (reply->status == 0)
        ok = ok && read_status(call, line);
    else
        ok =
            ok && read_field(call, reply->head_complete ? &reply->trailers : &reply->headers, line);
    if (!ok)
        dw_call_fail(call, "the head of the upstream reply is malformed or too large");
    return ok ? size * count : 0;
}

static size_t on_download(char *bytes, size_t size, size_t count, void *context)
{
    struct dw_call *call = context;
    if (!dw_queue_has_room(&call->reply.body)) {
        call->paused |= CURLPAUSE_RECV;
        return CURL_WRITEFUNC_PAUSE;
    }
    dw_buf_add(&call->reply.body.buf, bytes, size * count);
    dw_task_wake(call->owner);
    return call->reply.body.buf.failed ? 0 : size * count;
}

static bool set_head(struct dw_call *call)
{
    const char *target = call->target;
    if (call->proxy && !call->tls) {
        dw_autobuf struct dw_buf authority = { 0 };
        dw_authority_print(&authority, call->host, call->port);
        target = dw_arena_printf(call->arena, "http://%s%s", dw_buf_text(&authority), target);
    }
    // To libcurl "Name;" is an empty header, and "Name:" drops one of its own.
    return target && dw_libcurl_add_headers(&call->header_list, &call->headers, ";") &&
           dw_libcurl_add_line(&call->header_list, "Accept:") &&
           dw_libcurl_add_line(&call->header_list, "Expect:") &&
           !dw_curl.easy_setopt(call->easy, CURLOPT_HTTPHEADER, call->header_list) &&
           !dw_curl.easy_setopt(call->easy, CURLOPT_CUSTOMREQUEST, call->method) &&
           !dw_curl.easy_setopt(call->easy, CURLOPT_REQUEST_TARGET, target);
}

// libcurl sends the head through this buffer too, and stalls if it does not fit. The buffer is kept
// while the reply streams, so it should be no larger than needed.
static bool set_upload_buffer(const struct dw_call *call)
{
    size_t head =
        strlen(call->target) + (call->proxy ? 2 * strlen(call->proxy) : 0) + OWN_FIELDS_ROOM;
    for (const struct curl_slist *line = call->header_list; line; line = line->next)
        head += strlen(line->data) + strlen("\r\n");
    size_t body = call->length >= 0 && call->length <= REWIND_MAX ? SMALL_BUFFER : LARGE_BUFFER;
    return !dw_curl.easy_setopt(call->easy, CURLOPT_UPLOAD_BUFFERSIZE,
                                (long)(head > body ? head : body));
}

static bool set_body(struct dw_call *call)
{
    CURL *easy = call->easy;
    if (strcmp(call->method, "HEAD") == 0)
        return !dw_curl.easy_setopt(easy, CURLOPT_NOBODY, 1L);
    return !call->has_body ||
           !(dw_curl.easy_setopt(easy, CURLOPT_UPLOAD, 1L) ||
             dw_curl.easy_setopt(easy, CURLOPT_INFILESIZE_LARGE, (curl_off_t)call->length) ||
             dw_curl.easy_setopt(easy, CURLOPT_READFUNCTION, on_upload) ||
             dw_curl.easy_setopt(easy, CURLOPT_READDATA, call) ||
             dw_curl.easy_setopt(easy, CURLOPT_SEEKFUNCTION, on_rewind) ||
             dw_curl.easy_setopt(easy, CURLOPT_SEEKDATA, call) ||
             dw_curl.easy_setopt(easy, CURLOPT_TRAILERFUNCTION, on_trailers) ||
             dw_curl.easy_setopt(easy, CURLOPT_TRAILERDATA, call));
}

bool dw_transfer_prepare(struct dw_call *call)
{
    CURL *easy = call->easy;
    return set_head(call) && set_upload_buffer(call) && set_body(call) &&
           !(dw_curl.easy_setopt(easy, CURLOPT_HTTP_CONTENT_DECODING, 0L) ||
             dw_curl.easy_setopt(easy, CURLOPT_PREREQFUNCTION, on_connected) ||
             dw_curl.easy_setopt(easy, CURLOPT_PREREQDATA, call) ||
             dw_curl.easy_setopt(easy, CURLOPT_HEADERFUNCTION, on_line) ||
             dw_curl.easy_setopt(easy, CURLOPT_HEADERDATA, call) ||
             dw_curl.easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_download) ||
             dw_curl.easy_setopt(easy, CURLOPT_WRITEDATA, call));
}

bool dw_transfer_advance(struct dw_call *call)
{
    int paused = call->paused;
    if (dw_queue_len(&call->outgoing) > call->sent || call->outgoing_ended)
        paused &= ~CURLPAUSE_SEND;
    // libcurl stops an upload that the server has rejected, but does not finish while it is paused.
    if (call->reply.head_complete && call->reply.status >= 300 && !call->woken_for_rejection) {
        call->woken_for_rejection = true;
        paused &= ~CURLPAUSE_SEND;
    }
    if (dw_queue_has_room(&call->reply.body))
        paused &= ~CURLPAUSE_RECV;
    if (paused != call->paused) {
        call->paused = paused;
        if (dw_curl.easy_pause(call->easy, paused) != CURLE_OK)
            dw_call_fail(call, "the upstream transfer could not go on");
    }
    bool moved = call->moved;
    call->moved = false;
    return moved;
}
