#include "gateway/upstream/call.h"

#include <openssl/x509.h>

#include "config/egress/names.h"

static bool set_destination(struct dw_call *call)
{
    dw_autobuf struct dw_buf text = { 0 };
    dw_buf_add_text(&text, call->tls ? "https://" : "http://");
    dw_authority_print(&text, call->host, call->port);
    if (text.failed || curl_easy_setopt(call->easy, CURLOPT_URL, text.data))
        return false;
    if (call->proxy)
        return !curl_easy_setopt(call->easy, CURLOPT_PROXY, call->proxy) &&
               !curl_easy_setopt(call->easy, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L) &&
               !curl_easy_setopt(call->easy, CURLOPT_HTTPPROXYTUNNEL,
                                 (long)(call->kind != DW_CALL_HTTP || call->tls || call->http2));
    // libcurl never resolves the name itself.
    dw_buf_clear(&text);
    dw_buf_add_text(&text, "::");
    dw_authority_print(&text, call->address, call->port);
    call->connect_to = text.failed ? NULL : curl_slist_append(NULL, text.data);
    return call->connect_to && !curl_easy_setopt(call->easy, CURLOPT_CONNECT_TO, call->connect_to);
}

static bool set_version(const struct dw_call *call)
{
    if (!call->http2)
        return !curl_easy_setopt(call->easy, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    // libcurl would hand an HTTP/2 call a kept HTTP/1.1 connection. With TLS, a differing version
    // range keeps the two apart; without, the connection is not kept.
    if (call->tls)
        return !curl_easy_setopt(call->easy, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_2TLS) &&
               !curl_easy_setopt(call->easy, CURLOPT_SSLVERSION,
                                 (long)CURL_SSLVERSION_TLSv1_2 | CURL_SSLVERSION_MAX_TLSv1_3);
    return !curl_easy_setopt(call->easy, CURLOPT_HTTP_VERSION,
                             (long)CURL_HTTP_VERSION_2_PRIOR_KNOWLEDGE) &&
           !curl_easy_setopt(call->easy, CURLOPT_FRESH_CONNECT, 1L) &&
           !curl_easy_setopt(call->easy, CURLOPT_FORBID_REUSE, 1L);
}

void dw_call_start(struct dw_call *call, struct dw_pool *pool)
{
    call->pool = pool;
    call->state = DW_CALL_RUNNING;
    call->error = NULL;
    call->easy = dw_pool_new_handle(pool);
    if (!call->easy || curl_easy_setopt(call->easy, CURLOPT_PRIVATE, call) ||
        !set_destination(call) || !set_version(call) ||
        (call->kind == DW_CALL_HTTP ? !dw_transfer_prepare(call)
                                    : curl_easy_setopt(call->easy, CURLOPT_CONNECT_ONLY, 1L)) ||
        curl_multi_add_handle(pool->multi, call->easy))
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
    (void)curl_easy_getinfo(call->easy, info, &number);
    return number;
}

// Not libcurl's own message, which can quote a URL with a secret in it.
static const char *describe(const struct dw_call *call, CURLcode code)
{
    long verified = number_of(call, CURLINFO_SSL_VERIFYRESULT);
    long from_proxy = number_of(call, CURLINFO_HTTP_CONNECTCODE);
    long os_error = number_of(call, CURLINFO_OS_ERRNO);
    const char *detail = curl_easy_strerror(code);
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

void dw_call_finished(struct dw_call *call, CURLcode code)
{
    if (call->state != DW_CALL_RUNNING)
        return;
    dw_task_wake(call->owner);
    if (code != CURLE_OK) {
        dw_call_fail(call, describe(call, code));
        if (!call->connected && (code == CURLE_COULDNT_CONNECT || code == CURLE_OPERATION_TIMEDOUT))
            call->state = DW_CALL_UNREACHABLE;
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
    return call->duplex ? dw_duplex_advance(call) : dw_transfer_advance(call);
}

void dw_call_stop(struct dw_call *call)
{
    if (call->state == DW_CALL_RUNNING)
        call->state = DW_CALL_IDLE;
    if (!call->easy)
        return;
    dw_duplex_free(call);
    (void)curl_multi_remove_handle(call->pool->multi, call->easy);
    curl_easy_cleanup(dw_steal(&call->easy));
    curl_slist_free_all(dw_steal(&call->header_list));
    curl_slist_free_all(dw_steal(&call->connect_to));
    call->paused = 0;
}
