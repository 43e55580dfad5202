#include "enforce/hooks/serve.h"

#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "enforce/hooks/exec.h"
#include "enforce/hooks/sockets.h"
#include "enforce/hooks/table.h"
#include "enforce/hooks/wait.h"
#include "enforce/kernel.h"

enum { CALLS, CHILDREN, DOORWAY, SOURCES, KEPT_ARENA_BYTES = 64 * 1024 };

static void serve_call(struct dw_tracer *tracer, struct dw_arena *arena)
{
    struct dw_sandbox *sandbox = tracer->sandbox;
    int listener = sandbox->box->listener;
    struct seccomp_notif notice = { 0 };
    if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &notice) != 0)
        return; // A signal took the call back.

    uint64_t raw[6];
    memcpy(raw, notice.data.args, sizeof raw);
    const struct dw_trap *trap = dw_trap_find(sandbox->view->hooks, notice.data.nr, raw);
    struct dw_call call = {
        .sandbox = sandbox,
        .task = dw_task_find(tracer->tasks, (pid_t)notice.pid),
        .arena = arena,
        .id = notice.id,
    };
    int64_t result = -EPERM;
    if (trap && call.task) {
        // It is making another call, so an exec that was allowed must have failed.
        dw_exec_abandon(call.task);
        call.task->interrupted = false;
        dw_trap_arguments(trap, raw, &call);
        result = trap->hook(&call);
    }
    if (result != DW_ANSWERED)
        dw_reply(listener, notice.id, result);
    if (arena->reserved > KEPT_ARENA_BYTES)
        dw_arena_free(arena);
    dw_arena_reset(arena);
}

static void tend(struct dw_tracer *tracer, int64_t *next_tick)
{
    struct dw_sandbox *sandbox = tracer->sandbox;
    int64_t now = dw_clock_steady();
    bool due = now >= *next_tick;
    dw_waits_tend(sandbox, tracer->tasks, due);
    if (due) {
        dw_sockets_expire(sandbox);
        *next_tick = now + DW_WAIT_TICK_MS * DW_MILLISECOND;
    }
}

static void serve_until_empty(struct dw_tracer *tracer, int children)
{
    struct dw_sandbox *sandbox = tracer->sandbox;
    struct pollfd sources[SOURCES] = {
        [CALLS] = { sandbox->box->listener, POLLIN, 0 },
        [CHILDREN] = { children, POLLIN, 0 },
        [DOORWAY] = { -1, POLLIN, 0 },
    };
    dw_autoarena struct dw_arena arena = { 0 };
    int64_t next_tick = 0;
    for (bool tracing = true; tracing || sandbox->waits;) {
        bool ticking = sandbox->waits || sandbox->arrivals;
        // Nothing else that reaches the doorway needs an answer.
        sources[DOORWAY].fd = sandbox->arrivals ? sandbox->box->doorway : -1;
        if (poll(sources, SOURCES, ticking ? DW_WAIT_TICK_MS : -1) < 0)
            continue;
        if (sources[CHILDREN].revents) {
            struct signalfd_siginfo ignored[2];
            (void)!read(children, ignored, sizeof ignored);
            tracing = dw_tracer_poll(tracer);
            if (tracer->ended)
                dw_box_kill(sandbox->box);
        }
        if (sources[DOORWAY].revents)
            dw_sockets_admit(sandbox);
        if (sources[CALLS].revents & POLLIN)
            serve_call(tracer, &arena);
        else if (sources[CALLS].revents)
            sources[CALLS].fd = -1; // No process is left to make a call.
        if (ticking)
            tend(tracer, &next_tick);
    }
}

static bool prepare(struct dw_tracer *tracer, struct dw_error *err)
{
    struct dw_sandbox *sandbox = tracer->sandbox;
    if (unshare(CLONE_FS) != 0 || chdir("/proc/self/fd") != 0)
        return dw_fail(err, errno, "enter /proc/self/fd");
    struct stat proc;
    if (fstatat(sandbox->box->root, "proc", &proc, 0) != 0)
        return dw_fail(err, errno, "find the box's /proc");
    sandbox->proc_device = proc.st_dev;
    return dw_tracer_attach(tracer, "dwbox", err) && dw_box_release(sandbox->box, err);
}

bool dw_hooks_serve(struct dw_tracer *tracer, struct dw_error *err)
{
    sigset_t child_signal;
    sigemptyset(&child_signal);
    sigaddset(&child_signal, SIGCHLD);
    dw_autoclose int children = signalfd(-1, &child_signal, SFD_CLOEXEC | SFD_NONBLOCK);
    if (children < 0)
        return dw_fail(err, errno, "wait for the box's processes");
    bool started = prepare(tracer, err);
    if (!started) {
        dw_box_kill(tracer->sandbox->box);
        raise(SIGCHLD);
    }
    serve_until_empty(tracer, children);
    dw_sockets_free(tracer->sandbox);
    free(dw_steal(&tracer->sandbox->mount_ids));
    return started;
}
