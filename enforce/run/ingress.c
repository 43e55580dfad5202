#include "enforce/run/ingress.h"

#include <linux/nsfs.h>
#include <linux/sockios.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/file.h"
#include "enforce/box/features.h"

enum { PORTS_MAX = 64, STACK_BYTES = 128 * 1024 };

static int open_socket(const char *address, uint16_t port,
                       int (*attach)(int, __CONST_SOCKADDR_ARG, socklen_t))
{
    char service[8];
    snprintf(service, sizeof service, "%u", port);
    struct addrinfo hints = { .ai_flags = AI_NUMERICHOST | AI_NUMERICSERV,
                              .ai_socktype = SOCK_STREAM };
    struct addrinfo *found;
    if (getaddrinfo(address, service, &hints, &found) != 0) {
        errno = EINVAL;
        return -1;
    }
    dw_autoclose int fd = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    int on = 1;
    bool attached = fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0 &&
                    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) == 0 &&
                    attach(fd, found->ai_addr, found->ai_addrlen) == 0;
    freeaddrinfo(found);
    return attached ? dw_steal_fd(&fd) : -1;
}

struct flow {
    int from, to;
};

static void *copy_flow(void *argument)
{
    const struct flow *flow = argument;
    char bytes[32768];
    ssize_t len;
    do
        len = read(flow->from, bytes, sizeof bytes);
    while (len > 0 && dw_fd_write(flow->to, (struct dw_str){ bytes, (size_t)len }));
    // An error in one direction ends the other too.
    shutdown(flow->to, len == 0 ? SHUT_WR : SHUT_RDWR);
    return NULL;
}

static bool start_thread(pthread_t *thread, void *(*work)(void *), void *argument)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    bool started = pthread_create(thread, &attributes, work, argument) == 0;
    pthread_attr_destroy(&attributes);
    return started;
}

struct visit {
    int outside;
    uint16_t port;
};

static void *relay(void *argument)
{
    dw_autofree struct visit *visit = argument;
    dw_autoclose int outside = visit->outside;
    // A server that binds "localhost" may have taken either.
    dw_autoclose int inside = open_socket("127.0.0.1", visit->port, connect);
    if (inside < 0)
        inside = open_socket("::1", visit->port, connect);
    struct flow inwards = { outside, inside };
    pthread_t other;
    if (inside >= 0 && start_thread(&other, copy_flow, &inwards)) {
        copy_flow(&(struct flow){ inside, outside });
        pthread_join(other, NULL);
    }
    return NULL;
}

static void admit(int listener, uint16_t port)
{
    dw_autoclose int outside = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    struct visit *visit = outside >= 0 ? malloc(sizeof *visit) : NULL;
    if (!visit)
        return;
    *visit = (struct visit){ outside, port };
    pthread_t thread;
    if (!start_thread(&thread, relay, visit)) {
        free(visit);
        return;
    }
    dw_steal_fd(&outside);
    pthread_detach(thread);
}

// Found through a socket that was made there, as init keeps everyone out of its /proc entry.
static bool enter_network(const struct dw_box *box)
{
    dw_autoclose int network = ioctl(box->doorway, SIOCGSKNS);
    // Root may have given the box no user namespace.
    dw_autoclose int users = network >= 0 ? ioctl(network, NS_GET_USERNS) : -1;
    return users >= 0 && (setns(users, CLONE_NEWUSER) == 0 || errno == EINVAL) &&
           setns(network, CLONE_NEWNET) == 0;
}

static _Noreturn void serve(const struct dw_process_plan *process, const struct dw_box *box,
                            struct pollfd *listeners, int ready)
{
    struct dw_error ignored;
    // If the supervisor is already gone, the word does not get through.
    if (!enter_network(box) || !dw_drop_capabilities(0, &ignored) ||
        prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0) != 0 ||
        !dw_message_send(ready, DW_STR("+"), NULL))
        _exit(1);
    // Copies of these would keep the lease on the trust files, and the box's streams, open.
    struct dw_fds trust = box->trust;
    dw_fds_close(&trust);
    close_range(STDIN_FILENO, STDERR_FILENO, 0);
    for (;;) {
        poll(listeners, process->ingress_count, -1);
        for (size_t i = 0; i < process->ingress_count; i++) {
            if (listeners[i].revents)
                admit(listeners[i].fd, process->ingress[i].box_port);
        }
    }
}

static bool fork_helper(const struct dw_process_plan *process, const struct dw_box *box,
                        struct pollfd *listeners, int *helper)
{
    int pair[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) != 0)
        return false;
    pid_t child = fork();
    dw_close(&pair[child == 0 ? 0 : 1]);
    if (child == 0)
        serve(process, box, listeners, pair[1]);
    dw_autoclose int channel = pair[0];
    char word;
    *helper = child > 0 ? pidfd_open(child, 0) : -1;
    errno = *helper >= 0 ? EPERM : errno;
    return *helper >= 0 && dw_message_receive(channel, &word, 1, NULL) == 1;
}

bool dw_ingress_start(const struct dw_process_plan *process, const struct dw_box *box, int *helper,
                      struct dw_error *err)
{
    if (process->ingress_count > PORTS_MAX)
        return dw_fail(err, 0, "at most %d ports can be published", PORTS_MAX);
    struct pollfd listeners[PORTS_MAX];
    size_t count = 0;
    bool ready = true;
    for (; ready && count < process->ingress_count; count++) {
        const struct dw_ingress *port = &process->ingress[count];
        listeners[count] =
            (struct pollfd){ open_socket(port->address, port->host_port, bind), POLLIN, 0 };
        if (listeners[count].fd < 0 || listen(listeners[count].fd, SOMAXCONN) != 0)
            ready = dw_fail(err, errno, "publish port %u on %s", port->host_port, port->address);
    }
    if (ready && count > 0)
        ready = fork_helper(process, box, listeners, helper) ||
                dw_fail(err, errno, "start the relay for published ports");
    while (count > 0)
        dw_close(&listeners[--count].fd);
    return ready;
}

void dw_ingress_stop(int *helper)
{
    siginfo_t ended;
    if (*helper >= 0 && pidfd_send_signal(*helper, SIGKILL, NULL, 0) == 0)
        waitid(P_PIDFD, (id_t)*helper, &ended, WEXITED);
    dw_close(helper);
}
