#include "gateway/mcp/relay/relay.h"

#include <poll.h>
#include <strings.h>
#include <utlist.h>

#include "base/clock.h"
#include "base/file.h"
#include "gateway/mcp/protocol/frame.h"
#include "gateway/mcp/relay/events.h"
#include "gateway/upstream/libcurl.h"

enum { USUAL_RETRY = 1000, LONGEST_RETRY = 60000, GOODBYE = 1000, READ_SIZE = 64 << 10 };

// A POST of one message, or the GET that listens; and the GETs that resume either.
struct transfer {
    struct relay *relay;
    CURL *easy; // NULL while it waits to resume.
    struct curl_slist *headers;
    json_t *message; // NULL for the GET.
    bool answered, resumed;
    struct dw_events events;
    struct dw_buf body;
    int64_t resume_at;
    struct transfer *prev, *next;
};

struct relay {
    const char *url;
    CURLM *multi;
    struct transfer *transfers;
    struct dw_queue input;
    struct dw_buf session, version;
    bool failed;
    struct dw_error *err;
};

static CURL *new_request(const char *url)
{
    CURL *easy = curl_easy_init();
    const char *roots = getenv("SSL_CERT_FILE");
    if (easy && curl_easy_setopt(easy, CURLOPT_URL, url) == CURLE_OK &&
        curl_easy_setopt(easy, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1) == CURLE_OK &&
        curl_easy_setopt(easy, CURLOPT_USERAGENT, "dwbox") == CURLE_OK &&
        (!roots || curl_easy_setopt(easy, CURLOPT_CAINFO, roots) == CURLE_OK))
        return easy;
    curl_easy_cleanup(easy);
    return NULL;
}

static long status_of(CURL *easy)
{
    long status = 0;
    curl_easy_getinfo(easy, CURLINFO_RESPONSE_CODE, &status);
    return status;
}

static const char *header_of(CURL *easy, const char *name)
{
    struct curl_header *header = NULL;
    return curl_easy_header(easy, name, 0, CURLH_HEADER, -1, &header) == CURLHE_OK ? header->value
                                                                                   : "";
}

static json_t *request_id(const struct transfer *transfer)
{
    return json_object_get(transfer->message, "method") ? json_object_get(transfer->message, "id")
                                                        : NULL;
}

static void emit(struct relay *relay, const json_t *message)
{
    dw_autobuf struct dw_buf line = { 0 };
    dw_rpc_print(&line, message);
    dw_buf_add_char(&line, '\n');
    if (line.failed || !dw_fd_write(STDOUT_FILENO, dw_buf_str(&line)))
        relay->failed = !dw_fail(relay->err, errno, "write to the broker");
}

// Takes `outcome`.
static void answer(struct transfer *transfer, json_t *outcome)
{
    if (request_id(transfer) && !transfer->answered) {
        json_auto_t *response = dw_rpc_response(request_id(transfer), outcome);
        emit(transfer->relay, response);
    }
    transfer->answered = true;
    json_decref(outcome);
}

static void learn_session(struct transfer *transfer, const json_t *response)
{
    struct relay *relay = transfer->relay;
    const char *version = dw_rpc_text(dw_rpc_get(response, "result", "protocolVersion"));
    if (!version || !dw_rpc_is(json_object_get(transfer->message, "method"), "initialize"))
        return;
    dw_buf_clear(&relay->version);
    dw_buf_add_text(&relay->version, version);
}

static void take_message(struct transfer *transfer, const struct dw_buf *text)
{
    dw_autoframe struct dw_rpc_frame frame = { 0 };
    if (text->failed)
        dw_rpc_frame_oversized(&frame);
    else
        dw_rpc_frame_read(&frame, dw_buf_str(text), true);
    if (frame.kind == DW_RPC_BAD) {
        answer(transfer, dw_rpc_error(DW_RPC_INTERNAL_ERROR, false, "the server sent %s",
                                      dw_rpc_error_text(frame.refusal)));
    } else if (frame.kind == DW_RPC_RESPONSE && json_equal(frame.id, request_id(transfer))) {
        learn_session(transfer, frame.json);
        answer(transfer, dw_rpc_outcome_of(frame.json));
    } else {
        emit(transfer->relay, frame.json);
    }
}

static bool is_stream(CURL *easy)
{
    static const char type[] = "text/event-stream";
    return status_of(easy) == 200 &&
           strncasecmp(header_of(easy, "content-type"), type, strlen(type)) == 0;
}

static size_t on_bytes(char *bytes, size_t size, size_t count, void *context)
{
    struct transfer *transfer = context;
    struct dw_str rest = { bytes, size * count };
    if (transfer->relay->session.len == 0 && status_of(transfer->easy) == 200)
        dw_buf_add_text(&transfer->relay->session, header_of(transfer->easy, "mcp-session-id"));
    if (!is_stream(transfer->easy)) {
        dw_buf_add_str(&transfer->body, rest);
        return transfer->body.failed ? 0 : rest.len;
    }
    while (dw_events_next(&transfer->events, &rest, DW_RPC_FRAME_MAX))
        take_message(transfer, &transfer->events.data);
    return size * count;
}

static bool add_header(struct curl_slist **headers, const char *name, const struct dw_buf *value)
{
    dw_autobuf struct dw_buf line = { 0 };
    dw_buf_printf(&line, "%s: %s", name, dw_buf_text(value));
    return value->len == 0 || (!line.failed && dw_http_is_value(dw_buf_str(value)) &&
                               dw_libcurl_add_line(headers, line.data));
}

static bool add_session_headers(const struct relay *relay, struct curl_slist **headers)
{
    return add_header(headers, "Mcp-Session-Id", &relay->session) &&
           add_header(headers, "MCP-Protocol-Version", &relay->version);
}

static bool prepare_post(struct transfer *transfer)
{
    dw_autobuf struct dw_buf body = { 0 };
    dw_rpc_print(&body, transfer->message);
    return !body.failed &&
           dw_libcurl_add_line(&transfer->headers, "Content-Type: application/json") &&
           dw_libcurl_add_line(&transfer->headers, "Expect:") &&
           curl_easy_setopt(transfer->easy, CURLOPT_COPYPOSTFIELDS, body.data) == CURLE_OK;
}

static void connect_transfer(struct transfer *transfer)
{
    struct relay *relay = transfer->relay;
    CURL *easy = transfer->easy = new_request(relay->url);
    dw_events_restart(&transfer->events);
    bool ready =
        easy && add_session_headers(relay, &transfer->headers) &&
        dw_libcurl_add_line(&transfer->headers, "Accept: application/json, text/event-stream") &&
        (transfer->message && !transfer->resumed
             ? prepare_post(transfer)
             : add_header(&transfer->headers, "Last-Event-ID", &transfer->events.last_id)) &&
        curl_easy_setopt(easy, CURLOPT_HTTPHEADER, transfer->headers) == CURLE_OK &&
        curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_bytes) == CURLE_OK &&
        curl_easy_setopt(easy, CURLOPT_WRITEDATA, transfer) == CURLE_OK &&
        curl_multi_add_handle(relay->multi, easy) == CURLM_OK;
    if (!ready)
        relay->failed = !dw_fail(relay->err, 0, "a request could not be made");
}

static void disconnect(struct transfer *transfer)
{
    if (transfer->easy)
        curl_multi_remove_handle(transfer->relay->multi, transfer->easy);
    curl_easy_cleanup(dw_steal(&transfer->easy));
    curl_slist_free_all(dw_steal(&transfer->headers));
    dw_buf_free(&transfer->body);
}

static void end_transfer(struct transfer *transfer)
{
    disconnect(transfer);
    dw_events_free(&transfer->events);
    json_decref(transfer->message);
    DL_DELETE(transfer->relay->transfers, transfer);
    free(transfer);
}

static void begin_transfer(struct relay *relay, json_t *message)
{
    struct transfer *transfer = calloc(1, sizeof *transfer);
    if (!transfer) {
        relay->failed = !dw_fail_memory(relay->err);
        return;
    }
    transfer->relay = relay;
    transfer->message = json_incref(message);
    transfer->body.limit = DW_RPC_FRAME_MAX;
    DL_APPEND(relay->transfers, transfer);
    connect_transfer(transfer);
}

static void explain_status(struct transfer *transfer, long status)
{
    dw_autoframe struct dw_rpc_frame frame = { 0 };
    dw_rpc_frame_read(&frame, dw_buf_str(&transfer->body), true);
    bool by_gateway = strcmp(header_of(transfer->easy, "x-strands-box-egress"), "refused") == 0;
    if (frame.kind == DW_RPC_RESPONSE && json_object_get(frame.json, "error"))
        answer(transfer, dw_rpc_outcome_of(frame.json));
    else
        answer(transfer, dw_rpc_error(by_gateway ? DW_RPC_DENIED : DW_RPC_UNAVAILABLE,
                                      status == 429 || status == 503, "HTTP status %ld: %.1000s",
                                      status, dw_buf_text(&transfer->body)));
}

static bool can_resume(const struct transfer *transfer)
{
    return is_stream(transfer->easy) &&
           (!transfer->message ||
            (request_id(transfer) && !transfer->answered && transfer->events.last_id.len > 0));
}

static void conclude(struct transfer *transfer, CURLcode code)
{
    struct relay *relay = transfer->relay;
    long status = status_of(transfer->easy), retry = transfer->events.retry;
    if (can_resume(transfer)) {
        retry = retry > 0 && retry < LONGEST_RETRY ? retry : USUAL_RETRY;
        transfer->resumed = true;
        transfer->resume_at = dw_clock_steady() + retry * DW_MILLISECOND;
        disconnect(transfer);
        return;
    }
    bool greeted =
        dw_rpc_is(json_object_get(transfer->message, "method"), "notifications/initialized");
    bool dropped = status == 404 && relay->session.len > 0;
    if (status == 200 && (transfer->body.len > 0 || transfer->body.failed))
        take_message(transfer, &transfer->body);
    else if (status >= 300 && status != 502 && status != 504 && !dropped)
        explain_status(transfer, status);
    if (request_id(transfer) && !transfer->answered)
        relay->failed =
            !dw_fail(relay->err, 0, "%s gave no answer: %s, status %ld %.300s", relay->url,
                     curl_easy_strerror(code), status, dw_buf_text(&transfer->body));
    end_transfer(transfer);
    if (greeted)
        begin_transfer(relay, NULL);
}

// A notification must have arrived before what follows it is sent.
static bool must_wait(const struct relay *relay)
{
    const struct transfer *transfer;
    DL_FOREACH (relay->transfers, transfer) {
        if (json_object_get(transfer->message, "method") && !request_id(transfer))
            return true;
    }
    return false;
}

static void forward(struct relay *relay, struct dw_str line)
{
    dw_autoframe struct dw_rpc_frame frame = { 0 };
    dw_rpc_frame_read(&frame, line, false);
    if (frame.kind == DW_RPC_NOTIFICATION && strcmp(frame.method, "notifications/cancelled") == 0) {
        struct transfer *transfer, *later;
        DL_FOREACH_SAFE (relay->transfers, transfer, later) {
            if (json_equal(request_id(transfer), json_object_get(frame.params, "requestId")))
                end_transfer(transfer);
        }
    }
    if (frame.kind != DW_RPC_BAD)
        begin_transfer(relay, frame.json);
}

// Returns the milliseconds until there is something more to do.
static int advance(struct relay *relay)
{
    int left, wait = LONGEST_RETRY;
    struct transfer *transfer;
    curl_multi_perform(relay->multi, &left);
    for (const CURLMsg *news; (news = curl_multi_info_read(relay->multi, &left));) {
        DL_SEARCH_SCALAR(relay->transfers, transfer, easy, news->easy_handle);
        if (transfer)
            conclude(transfer, news->data.result);
    }
    for (const char *end; !must_wait(relay);) {
        struct dw_str bytes = dw_queue_peek(&relay->input);
        if (!(end = memchr(bytes.data, '\n', bytes.len)))
            break;
        forward(relay, (struct dw_str){ bytes.data, (size_t)(end - bytes.data) });
        dw_queue_consume(&relay->input, (size_t)(end - bytes.data) + 1);
    }
    DL_FOREACH (relay->transfers, transfer) {
        int64_t due = (transfer->resume_at - dw_clock_steady()) / DW_MILLISECOND;
        if (!transfer->easy && due <= 0)
            connect_transfer(transfer);
        else if (!transfer->easy && due < wait)
            wait = (int)due;
    }
    return wait;
}

static size_t discard(char *bytes, size_t size, size_t count, void *context)
{
    (void)bytes, (void)context;
    return size * count;
}

static void end_session(const struct relay *relay)
{
    struct curl_slist *headers = NULL;
    CURL *easy = relay->session.len > 0 ? new_request(relay->url) : NULL;
    if (easy && add_session_headers(relay, &headers) &&
        curl_easy_setopt(easy, CURLOPT_HTTPHEADER, headers) == CURLE_OK &&
        curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, "DELETE") == CURLE_OK &&
        curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, discard) == CURLE_OK &&
        curl_easy_setopt(easy, CURLOPT_TIMEOUT_MS, (long)GOODBYE) == CURLE_OK)
        curl_easy_perform(easy);
    curl_easy_cleanup(easy);
    curl_slist_free_all(headers);
}

bool dw_mcp_relay_run(const char *url, struct dw_error *err)
{
    struct relay relay = { .url = url, .multi = curl_multi_init(), .err = err };
    if (!relay.multi)
        return dw_fail_memory(err);
    for (ssize_t count = 1; count > 0 && !relay.failed;) {
        struct curl_waitfd input = { .fd = STDIN_FILENO, .events = CURL_WAIT_POLLIN };
        char bytes[READ_SIZE];
        int wait = advance(&relay);
        if (!relay.failed)
            curl_multi_poll(relay.multi, &input, 1, wait, NULL);
        // libcurl does not report a hang-up.
        if (poll(&(struct pollfd){ .fd = STDIN_FILENO, .events = POLLIN }, 1, 0) == 1 &&
            (count = read(STDIN_FILENO, bytes, sizeof bytes)) > 0)
            dw_buf_add(&relay.input.buf, bytes, (size_t)count);
    }
    while (relay.transfers)
        end_transfer(relay.transfers);
    end_session(&relay);
    curl_multi_cleanup(relay.multi);
    dw_queue_clear(&relay.input);
    dw_buf_free(&relay.session);
    dw_buf_free(&relay.version);
    return !relay.failed;
}

bool dw_mcp_relay_probe(const char *url, struct dw_error *err)
{
    CURL *easy = new_request(url);
    CURLcode code =
        easy ? curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, discard) : CURLE_FAILED_INIT;
    if (code == CURLE_OK)
        code = curl_easy_perform(easy);
    long status = code == CURLE_OK ? status_of(easy) : 0;
    curl_easy_cleanup(easy);
    return status / 100 == 2 ||
           dw_fail(err, 0, "%s: %s, status %ld", url, curl_easy_strerror(code), status);
}
