#include "engine/provider/process.h"

#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/clock.h"

// These two return an errno value. The program gets a process group, so that its children can be
// killed with it, and none of the host's signal settings or other descriptors.
static int set_attributes(posix_spawnattr_t *attributes)
{
    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    int failure = posix_spawnattr_setsigmask(attributes, &none);
    if (!failure)
        failure = posix_spawnattr_setsigdefault(attributes, &all);
    return failure ? failure
                   : posix_spawnattr_setflags(attributes, POSIX_SPAWN_SETPGROUP |
                                                              POSIX_SPAWN_SETSIGMASK |
                                                              POSIX_SPAWN_SETSIGDEF);
}

static int set_files(posix_spawn_file_actions_t *files, int socket_fd, const char *directory)
{
    int failure = posix_spawn_file_actions_adddup2(files, socket_fd, STDIN_FILENO);
    if (!failure)
        failure = posix_spawn_file_actions_adddup2(files, socket_fd, STDOUT_FILENO);
    if (!failure)
        failure = posix_spawn_file_actions_addclosefrom_np(files, STDERR_FILENO + 1);
    return failure ? failure : posix_spawn_file_actions_addchdir_np(files, directory);
}

// A socket rather than pipes, since writing to it can be told not to raise SIGPIPE in the host.
static bool start(struct dw_process *process, struct dw_error *err)
{
    dw_autofree char **argv = calloc(process->command.count + 1, sizeof(*argv));
    int pair[2];
    if (!argv)
        return dw_fail_memory(err);
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) != 0)
        return dw_fail(err, errno, "make a socket for its program");
    dw_autoclose int ours = pair[0];
    dw_autoclose int theirs = pair[1];
    memcpy(argv, process->command.items, process->command.count * sizeof(*argv));

    posix_spawnattr_t attributes;
    posix_spawn_file_actions_t files;
    posix_spawnattr_init(&attributes);
    posix_spawn_file_actions_init(&files);
    pid_t pid = 0;
    int failure = set_attributes(&attributes);
    if (!failure)
        failure = set_files(&files, theirs, process->directory);
    if (!failure)
        failure = posix_spawnp(&pid, process->command.items[0], &files, &attributes, argv, environ);
    posix_spawn_file_actions_destroy(&files);
    posix_spawnattr_destroy(&attributes);
    if (failure)
        return dw_fail(err, failure, "start `%s`", process->command.items[0]);
    process->pid = pid;
    process->socket_fd = dw_steal_fd(&ours);
    return true;
}

void dw_process_stop(struct dw_process *process)
{
    if (process->pid == 0)
        return;
    // A host that reaps all its children may have freed the number for some other process.
    siginfo_t status;
    if (waitid(P_PID, (id_t)process->pid, &status, WEXITED | WNOHANG | WNOWAIT) == 0) {
        kill(-process->pid, SIGKILL);
        kill(process->pid, SIGKILL);
        while (waitpid(process->pid, NULL, 0) < 0 && errno == EINTR)
            continue;
    }
    dw_close(&process->socket_fd);
    process->pid = 0;
}

static bool wait_for(const struct dw_process *process, short events, int64_t deadline,
                     struct dw_error *err)
{
    for (int64_t left; (left = deadline - dw_clock_steady()) > 0;) {
        int64_t milliseconds = left / DW_MILLISECOND + 1;
        struct pollfd socket = { .fd = process->socket_fd, .events = events };
        int ready = poll(&socket, 1, milliseconds < INT_MAX ? (int)milliseconds : INT_MAX);
        if (ready > 0)
            return true;
        if (ready < 0 && errno != EINTR)
            return dw_fail(err, errno, "wait for its program");
    }
    return dw_fail(err, 0, "its program did not answer within %lld ms",
                   (long long)process->timeout_ms);
}

static bool fail_ended(struct dw_error *err)
{
    return dw_fail(err, 0, "its program ended without answering");
}

static size_t blanks(const char *text)
{
    return strspn(text, " \t\r\n");
}

static bool send_line(const struct dw_process *process, struct dw_str line, int64_t deadline,
                      struct dw_error *err)
{
    char stray[64] = { 0 };
    ssize_t got = recv(process->socket_fd, stray, sizeof(stray) - 1, MSG_DONTWAIT);
    if (got > (ssize_t)blanks(stray))
        return dw_fail(err, 0, "its program wrote without being asked");
    while (line.len > 0) {
        if (!wait_for(process, POLLOUT, deadline, err))
            return false;
        ssize_t sent = send(process->socket_fd, line.data, line.len, MSG_DONTWAIT | MSG_NOSIGNAL);
        if (sent < 0 && errno != EAGAIN && errno != EINTR)
            return fail_ended(err);
        dw_str_take(&line, sent > 0 ? (size_t)sent : 0, &(struct dw_str){ 0 });
    }
    return true;
}

static bool receive_line(const struct dw_process *process, struct dw_buf *reply, int64_t deadline,
                         struct dw_error *err)
{
    dw_buf_clear(reply);
    while (wait_for(process, POLLIN, deadline, err)) {
        char bytes[4096];
        ssize_t got = recv(process->socket_fd, bytes, sizeof(bytes), MSG_DONTWAIT);
        if (got < 0 && (errno == EAGAIN || errno == EINTR))
            continue;
        if (got <= 0)
            return fail_ended(err);
        dw_buf_add(reply, bytes, (size_t)got);
        if (reply->failed)
            return dw_fail_memory(err);
        if (reply->len > DW_PROVIDER_REPLY_MAX)
            return dw_fail(err, 0, "its program's answer is over %d bytes", DW_PROVIDER_REPLY_MAX);
        size_t start = blanks(reply->data);
        const char *end = memchr(reply->data + start, '\n', reply->len - start);
        if (end)
            return end + blanks(end) == reply->data + reply->len ||
                   dw_fail(err, 0, "its program answered with more than one line");
    }
    return false;
}

bool dw_process_ask(struct dw_process *process, struct dw_str line, struct dw_buf *reply,
                    struct dw_error *err)
{
    if (process->pid == 0 && !start(process, err))
        return false;
    int64_t deadline = dw_clock_steady() + process->timeout_ms * DW_MILLISECOND;
    if (send_line(process, line, deadline, err) && receive_line(process, reply, deadline, err))
        return true;
    dw_process_stop(process);
    return false;
}
