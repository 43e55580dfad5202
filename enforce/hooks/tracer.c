#include "enforce/hooks/tracer.h"

#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "enforce/box/features.h"
#include "enforce/box/usage.h"
#include "enforce/hooks/exec.h"
#include "enforce/hooks/restart.h"

// Only this thread's tracees: the gateway and init are children of another.
enum { TRACEES = __WALL | __WNOTHREAD, SIGNAL_BASE = 128, EVENTS_PER_POLL = 64 };

bool dw_tracer_attach(struct dw_tracer *tracer, const char *first_actor, struct dw_error *err)
{
    pid_t pid = tracer->sandbox->box->workload;
    long options = PTRACE_O_TRACEEXEC | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK |
                   PTRACE_O_TRACECLONE | PTRACE_O_EXITKILL;
    if (ptrace(PTRACE_SEIZE, pid, NULL, options) != 0) {
        dw_error_set(err, errno, "trace the workload");
        dw_explain_ptrace(err);
        return false;
    }
    struct dw_task *task = dw_task_add(&tracer->tasks, pid, tracer->sandbox);
    char *actor = task ? strdup(first_actor) : NULL;
    if (!actor)
        return dw_fail(err, errno, "read the workload's entry in /proc");
    free(task->process->actor);
    task->process->actor = actor;
    return true;
}

// A new thread and its maker's report of it arrive in either order.
static struct dw_task *meet(struct dw_tracer *tracer, pid_t tid)
{
    struct dw_task *task = dw_task_find(tracer->tasks, tid);
    return task ? task : dw_task_add(&tracer->tasks, tid, tracer->sandbox);
}

static void forget(struct dw_tracer *tracer, struct dw_task *task)
{
    dw_exec_abandon(task);
    dw_task_remove(&tracer->tasks, task);
}

// A process's first thread is reported last, with the status of the whole.
static void on_end(struct dw_tracer *tracer, const siginfo_t *event)
{
    int status = event->si_status + (event->si_code == CLD_EXITED ? 0 : SIGNAL_BASE);
    struct dw_task *task = dw_task_find(tracer->tasks, event->si_pid);
    if (task && (task->tid == task->process->pid || task->process->thread_count == 1))
        dw_exec_finish(task, status);
    if (task && task->tid == task->process->pid && tracer->limits.cpu_seconds)
        tracer->ended_cpu_ms += dw_usage_cpu_ms(dw_task_proc(task));
    if (task)
        forget(tracer, task);
    if (event->si_pid == tracer->sandbox->box->workload && !tracer->ended) {
        tracer->ended = true;
        tracer->status = status;
    }
}

static pid_t event_tid(pid_t tid)
{
    unsigned long message = 0;
    ptrace(PTRACE_GETEVENTMSG, tid, NULL, &message);
    return (pid_t)message;
}

// A thread that execs takes over its process's id, and its old one vanishes without a report.
static bool on_exec(struct dw_tracer *tracer, struct dw_task *task)
{
    pid_t former_tid = event_tid(task->tid);
    struct dw_task *former =
        former_tid == task->tid ? NULL : dw_task_find(tracer->tasks, former_tid);
    if (former_tid != task->tid) {
        dw_exec_abandon(task);
        dw_close(&task->pidfd);
        dw_close(&task->proc_directory);
    }
    if (former) {
        task->pending = dw_steal(&former->pending);
        forget(tracer, former);
    }
    return dw_exec_confirm(task);
}

static bool is_traced(pid_t tid)
{
    siginfo_t ignored;
    return waitid(P_PID, (id_t)tid, &ignored, WEXITED | WNOHANG | WNOWAIT | TRACEES) == 0;
}

static void keep_task_limit(struct dw_tracer *tracer, pid_t newcomer)
{
    size_t count = HASH_COUNT(tracer->tasks);
    if (count >= tracer->limits.processes)
        tracer->on_task_limit(tracer->context);
    // The kernel's own limit does not hold for root.
    if (count > tracer->limits.processes && geteuid() == 0 && dw_task_find(tracer->tasks, newcomer))
        kill(newcomer, SIGKILL);
}

static void on_stop(struct dw_tracer *tracer, pid_t tid, int code)
{
    int signal_number = code & 0xff;
    int event = code >> 8;
    struct dw_task *task = meet(tracer, tid);
    if (!task || (event == PTRACE_EVENT_EXEC && !on_exec(tracer, task))) {
        kill(tid, SIGKILL);
        return;
    }
    if (event == PTRACE_EVENT_STOP && signal_number != SIGTRAP) {
        ptrace(PTRACE_LISTEN, tid, NULL, NULL);
        if (tid == tracer->sandbox->box->workload)
            tracer->on_stop(tracer->context);
        return;
    }
    if (event == PTRACE_EVENT_FORK || event == PTRACE_EVENT_VFORK || event == PTRACE_EVENT_CLONE) {
        // Now, while the parent is still there to take after.
        pid_t child = event_tid(tid);
        if (child > 0 && is_traced(child))
            meet(tracer, child);
        if (tracer->limits.processes)
            keep_task_limit(tracer, child);
    }
    if (event == 0)
        dw_restart_spurious_interruption(task, signal_number);
    ptrace(PTRACE_CONT, tid, NULL, (long)(event == 0 ? signal_number : 0));
}

bool dw_tracer_poll(struct dw_tracer *tracer)
{
    for (int handled = 0; handled < EVENTS_PER_POLL; handled++) {
        // Reaping a process shows it to its parent, so look first.
        siginfo_t event = { 0 };
        if (waitid(P_ALL, 0, &event, WEXITED | WSTOPPED | WNOHANG | WNOWAIT | TRACEES) != 0)
            return false;
        pid_t tid = event.si_pid;
        if (tid == 0)
            return true;
        bool stopped = event.si_code == CLD_TRAPPED || event.si_code == CLD_STOPPED;
        if (!stopped)
            on_end(tracer, &event);
        event.si_pid = 0;
        waitid(P_PID, (id_t)tid, &event, (stopped ? WSTOPPED : WEXITED) | WNOHANG | TRACEES);
        if (stopped && event.si_pid == tid)
            on_stop(tracer, tid, event.si_status);
    }
    // Let the hooks have their turn, and come back.
    raise(SIGCHLD);
    return true;
}
