#include "gateway/upstream/pool.h"

#include <openssl/ssl.h>

#include "gateway/upstream/call.h"

enum { KEPT_CONNECTIONS = 128, CONNECT_SECONDS = 30 };

// It lives as long as its socket: libcurl drops and renews its interest with every request, and
// following that would cost several system calls each time.
struct dw_pool_socket {
    struct dw_pool *pool;
    struct dw_watch *watch;
    int fd, wanted;
    bool is_connection;
    struct dw_task *owner; // Set if libcurl no longer drives it.
};

static void act(struct dw_pool *pool, curl_socket_t fd, int events)
{
    int count;
    (void)dw_curl.multi_socket_action(pool->multi, fd, events, &count);
    for (const CURLMsg *message; (message = dw_curl.multi_info_read(pool->multi, &count));) {
        char *call = NULL;
        if (message->msg == CURLMSG_DONE &&
            dw_curl.easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &call) == CURLE_OK)
            dw_call_finished((struct dw_call *)call, message->data.result);
    }
}

static void on_socket_event(void *context, int events)
{
    struct dw_pool_socket *socket = context;
    dw_watch_set(socket->watch, socket->wanted);
    events &= socket->wanted;
    if (events && socket->owner)
        dw_task_wake(socket->owner);
    else if (events)
        act(socket->pool, socket->fd,
            (events & UV_READABLE ? CURL_CSELECT_IN : 0) |
                (events & UV_WRITABLE ? CURL_CSELECT_OUT : 0));
}

static struct dw_pool_socket *find_socket(struct dw_pool *pool, int fd)
{
    size_t index = (size_t)fd;
    if (index >= pool->socket_count) {
        size_t count = index * 2 + 1;
        struct dw_pool_socket **grown = reallocarray(pool->sockets, count, sizeof *grown);
        if (!grown)
            return NULL;
        memset(grown + pool->socket_count, 0, (count - pool->socket_count) * sizeof *grown);
        pool->sockets = grown;
        pool->socket_count = count;
    }
    if (pool->sockets[index])
        return pool->sockets[index];
    dw_autofree struct dw_pool_socket *socket = calloc(1, sizeof *socket);
    if (!socket || !(socket->watch = dw_watch_new(pool->loop, fd, on_socket_event, socket)))
        return NULL;
    socket->pool = pool;
    socket->fd = fd;
    return pool->sockets[index] = dw_steal(&socket);
}

static void forget_socket(struct dw_pool *pool, int fd)
{
    struct dw_pool_socket *socket = (size_t)fd < pool->socket_count ? pool->sockets[fd] : NULL;
    if (!socket)
        return;
    dw_watch_free(socket->watch);
    free(dw_steal(&pool->sockets[fd]));
}

bool dw_pool_watch(struct dw_pool *pool, int fd, int events, struct dw_task *owner)
{
    struct dw_pool_socket *socket = find_socket(pool, fd);
    if (!socket)
        return false;
    socket->wanted = events;
    socket->owner = owner;
    if (events)
        dw_watch_set(socket->watch, events);
    return true;
}

static int on_interest(CURL *easy, curl_socket_t fd, int what, void *context, void *unused)
{
    (void)easy, (void)unused;
    struct dw_pool *pool = context;
    if (what != CURL_POLL_REMOVE) {
        int events =
            (what & CURL_POLL_IN ? UV_READABLE : 0) | (what & CURL_POLL_OUT ? UV_WRITABLE : 0);
        // Returning an error would end every transfer. This one runs into the idle limit.
        if (!dw_pool_watch(pool, fd, events, NULL))
            return 0;
    } else if ((size_t)fd < pool->socket_count && pool->sockets[fd]) {
        pool->sockets[fd]->wanted = 0;
        // libcurl closes its resolver's sockets without calling on_close.
        if (!pool->sockets[fd]->is_connection)
            forget_socket(pool, fd);
    }
    return 0;
}

static int on_open(void *context, curl_socket_t fd, curlsocktype purpose)
{
    (void)purpose;
    forget_socket(context, fd);
    struct dw_pool_socket *socket = find_socket(context, fd);
    if (socket)
        socket->is_connection = true;
    return socket ? CURL_SOCKOPT_OK : CURL_SOCKOPT_ERROR;
}

static int on_close(void *context, curl_socket_t fd)
{
    forget_socket(context, fd);
    return close(fd);
}

static void run_due(void *context)
{
    act(context, CURL_SOCKET_TIMEOUT, 0);
}

static void on_timer(uv_timer_t *timer)
{
    run_due(timer->data);
}

static int on_deadline(CURLM *multi, long milliseconds, void *context)
{
    (void)multi;
    struct dw_pool *pool = context;
    if (milliseconds == 0)
        dw_task_wake(&pool->due);
    if (milliseconds <= 0)
        return uv_timer_stop(&pool->timer);
    // libuv's clock is coarser than libcurl's, which would ignore a timer that fired early.
    uv_update_time(&pool->loop->uv);
    return uv_timer_start(&pool->timer, on_timer, (uint64_t)milliseconds + 1, 0);
}

// libcurl would parse the whole system bundle for each new connection.
static CURLcode use_roots(CURL *easy, void *tls_context, void *context)
{
    (void)easy;
    struct dw_pool *pool = context;
    if (!pool->roots)
        pool->roots = dw_roots_load(&pool->root_paths, &(struct dw_error){ 0 });
    SSL_CTX_set_mode(tls_context, SSL_MODE_RELEASE_BUFFERS);
    return pool->roots && SSL_CTX_set1_verify_cert_store(tls_context, pool->roots)
               ? CURLE_OK
               : CURLE_SSL_CACERT_BADFILE;
}

static CURLcode use_roots_and_http2(CURL *easy, void *tls_context, void *context)
{
    static const uint8_t protocols[] = "\x02h2\x08http/1.1";
    return SSL_CTX_set_alpn_protos(tls_context, protocols, sizeof protocols - 1) == 0
               ? use_roots(easy, tls_context, context)
               : CURLE_OUT_OF_MEMORY;
}

bool dw_pool_offer_http2(CURL *easy)
{
    return !dw_curl.easy_setopt(easy, CURLOPT_SSL_ENABLE_ALPN, 0L) &&
           !dw_curl.easy_setopt(easy, CURLOPT_SSL_CTX_FUNCTION, use_roots_and_http2);
}

static bool start(struct dw_pool *pool)
{
    if (!dw_libcurl_start() || !(pool->multi = dw_curl.multi_init()))
        return false;
    pool->due = (struct dw_task){ .loop = pool->loop, .run = run_due, .context = pool };
    pool->timer.data = pool;
    uv_timer_init(&pool->loop->uv, &pool->timer);
    dw_curl.multi_setopt(pool->multi, CURLMOPT_SOCKETFUNCTION, on_interest);
    dw_curl.multi_setopt(pool->multi, CURLMOPT_SOCKETDATA, pool);
    dw_curl.multi_setopt(pool->multi, CURLMOPT_TIMERFUNCTION, on_deadline);
    dw_curl.multi_setopt(pool->multi, CURLMOPT_TIMERDATA, pool);
    dw_curl.multi_setopt(pool->multi, CURLMOPT_MAXCONNECTS, (long)KEPT_CONNECTIONS);
    return true;
}

CURL *dw_pool_new_handle(struct dw_pool *pool)
{
    CURL *easy = pool->multi || start(pool) ? dw_curl.easy_init() : NULL;
    if (!easy)
        return NULL;
    if (dw_curl.easy_setopt(easy, CURLOPT_NOSIGNAL, 1L) ||
        dw_curl.easy_setopt(easy, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1) ||
        dw_curl.easy_setopt(easy, CURLOPT_PROXY, "") ||
        dw_curl.easy_setopt(easy, CURLOPT_NOPROXY, "") ||
        dw_curl.easy_setopt(easy, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_SECONDS) ||
        dw_curl.easy_setopt(easy, CURLOPT_CAINFO, NULL) ||
        dw_curl.easy_setopt(easy, CURLOPT_CAPATH, NULL) ||
        dw_curl.easy_setopt(easy, CURLOPT_SSL_CTX_FUNCTION, use_roots) ||
        dw_curl.easy_setopt(easy, CURLOPT_SSL_CTX_DATA, pool) ||
        dw_curl.easy_setopt(easy, CURLOPT_SOCKOPTFUNCTION, on_open) ||
        dw_curl.easy_setopt(easy, CURLOPT_SOCKOPTDATA, pool) ||
        dw_curl.easy_setopt(easy, CURLOPT_CLOSESOCKETFUNCTION, on_close) ||
        dw_curl.easy_setopt(easy, CURLOPT_CLOSESOCKETDATA, pool))
        dw_curl.easy_cleanup(dw_steal(&easy));
    return easy;
}

void dw_pool_free_handle(struct dw_pool *pool, CURL *easy)
{
    if (!easy)
        return;
    (void)dw_curl.multi_remove_handle(pool->multi, easy);
    dw_curl.easy_cleanup(easy);
}
