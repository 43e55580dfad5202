#include "gateway/upstream/call.h"

#include <openssl/ssl.h>

#include "config/egress/names.h"

static bool set_destination(struct dw_call *call)
{
    dw_autobuf struct dw_buf text = { 0 };
    dw_buf_add_text(&text, call->tls ? "https://" : "http://");
    dw_authority_print(&text, call->host, call->port);
    if (text.failed || dw_curl.easy_setopt(call->easy, CURLOPT_URL, text.data))
        return false;
    if (call->proxy)
        return !dw_curl.easy_setopt(call->easy, CURLOPT_PROXY, call->proxy) &&
               !dw_curl.easy_setopt(call->easy, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L) &&
               !dw_curl.easy_setopt(call->easy, CURLOPT_HTTPPROXYTUNNEL,
                                    (long)(call->kind != DW_CALL_HTTP || call->tls || call->http2));
    // libcurl never resolves the name itself.
    dw_buf_clear(&text);
    dw_buf_add_text(&text, "::");
    dw_authority_print(&text, call->address, call->port);
    call->connect_to = text.failed ? NULL : dw_curl.slist_append(NULL, text.data);
    return call->connect_to &&
           !dw_curl.easy_setopt(call->easy, CURLOPT_CONNECT_TO, call->connect_to);
}

// Only before it has finished does a handle show its TLS session.
static int note_protocol(void *context, char *address, char *own_address, int port, int own_port)
{
    (void)address, (void)own_address, (void)port, (void)own_port;
    struct dw_call *call = context;
    const struct curl_tlssessioninfo *session = NULL;
    const uint8_t *protocol = NULL;
    unsigned len = 0;
    if (!dw_curl.easy_getinfo(call->easy, CURLINFO_TLS_SSL_PTR, &session) && session->internals)
        SSL_get0_alpn_selected(session->internals, &protocol, &len);
    call->agreed_on_http2 = dw_str_is((struct dw_str){ (const char *)protocol, len }, "h2");
    return CURL_PREREQFUNC_OK;
}

static bool prepare(struct dw_call *call)
{
    if (call->kind == DW_CALL_HTTP && !call->http2)
        return dw_transfer_prepare(call);
    return !dw_curl.easy_setopt(call->easy, CURLOPT_CONNECT_ONLY, 1L) &&
           (!call->http2 ||
            (dw_pool_offer_http2(call->easy) &&
             !dw_curl.easy_setopt(call->easy, CURLOPT_PREREQFUNCTION, note_protocol) &&
             !dw_curl.easy_setopt(call->easy, CURLOPT_PREREQDATA, call)));
}

void dw_call_start(struct dw_call *call, struct dw_pool *pool)
{
    call->pool = pool;
    call->state = DW_CALL_RUNNING;
    call->error = NULL;
    if (call->http2 && dw_session_resume(call))
        return;
    call->easy = dw_pool_new_handle(pool);
    if (!call->easy)
        dw_call_fail(call, "libcurl.so.4, built with OpenSSL, could not be loaded");
    else if (dw_curl.easy_setopt(call->easy, CURLOPT_PRIVATE, call) || !set_destination(call) ||
             !prepare(call) || dw_curl.multi_add_handle(pool->multi, call->easy))
        dw_call_fail(call, "libcurl could not start the request");
}

void dw_call_fail(struct dw_call *call, const char *error)
{
    if (call->state != DW_CALL_RUNNING)
        return;
    call->state = DW_CALL_FAILED;
    call->error = error ? error : "the gateway is out of memory";
    dw_task_wake(call->owner);
}

static long number_of(const struct dw_call *call, CURLINFO info)
{
    long number = 0;
    (void)dw_curl.easy_getinfo(call->easy, info, &number);
    return number;
}

// Not libcurl's own message, which can quote a URL with a secret in it.
static const char *describe(const struct dw_call *call, CURLcode code)
{
    long verified = number_of(call, CURLINFO_SSL_VERIFYRESULT);
    long from_proxy = number_of(call, CURLINFO_HTTP_CONNECTCODE);
    long os_error = number_of(call, CURLINFO_OS_ERRNO);
    const char *detail = dw_curl.easy_strerror(code);
    if (from_proxy >= 300)
        detail = dw_arena_printf(call->arena, "the upstream proxy answered %ld", from_proxy);
    else if (code == CURLE_PEER_FAILED_VERIFICATION)
        detail = dw_arena_printf(call->arena, "its certificate is not trusted: %s",
                                 verified > X509_V_ERR_UNSPECIFIED
                                     ? X509_verify_cert_error_string(verified)
                                     : "it is for another name");
    else if (code == CURLE_COULDNT_CONNECT && os_error)
        detail = strerror((int)os_error);
    return dw_arena_printf(call->arena, "upstream %s port %u%s: %s", call->host, call->port,
                           call->proxy ? " (through the upstream proxy)" : "",
                           detail ? detail : "failed");
}

static void begin_http2(struct dw_call *call)
{
    if (call->tls && !call->agreed_on_http2) {
        dw_call_stop(call);
        call->http2 = false;
        dw_call_start(call, call->pool);
    } else if (!dw_session_begin(call)) {
        dw_call_fail(call, NULL);
    }
}

void dw_call_finished(struct dw_call *call, CURLcode code)
{
    if (call->state != DW_CALL_RUNNING)
        return;
    dw_task_wake(call->owner);
    if (code != CURLE_OK) {
        dw_call_fail(call, describe(call, code));
        if (!call->connected && (code == CURLE_COULDNT_CONNECT || code == CURLE_OPERATION_TIMEDOUT))
            call->state = DW_CALL_UNREACHABLE;
    } else if (call->http2) {
        begin_http2(call);
    } else if (call->kind != DW_CALL_HTTP) {
        call->connected = true;
        if (!dw_duplex_begin(call))
            dw_call_fail(call, NULL);
    } else if (!call->reply.head_complete) {
        dw_call_fail(call, "the upstream server closed before it had replied");
    } else {
        call->reply.complete = true;
        call->state = DW_CALL_DONE;
    }
}

bool dw_call_advance(struct dw_call *call)
{
    if (call->outgoing.buf.failed)
        dw_call_fail(call, NULL);
    if (call->state != DW_CALL_RUNNING)
        return false;
    if (call->session)
        return dw_session_advance(call);
    return call->duplex ? dw_duplex_advance(call) : dw_transfer_advance(call);
}

void dw_call_stop(struct dw_call *call)
{
    if (call->state == DW_CALL_RUNNING)
        call->state = DW_CALL_IDLE;
    if (!call->pool || !call->pool->multi)
        return;
    dw_duplex_free(call);
    dw_session_release(call);
    dw_pool_free_handle(call->pool, dw_steal(&call->easy));
    dw_curl.slist_free_all(dw_steal(&call->header_list));
    dw_curl.slist_free_all(dw_steal(&call->connect_to));
    call->paused = 0;
}
