// The main thread, while the box runs: the operator's signals and terminal, and the limits.
#include <inttypes.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>

#include "base/clock.h"
#include "enforce/box/usage.h"
#include "enforce/run/state.h"

enum { NEWS, SIGNALS, TERMINAL, SOURCES = TERMINAL + DW_TERMINAL_SOURCES };
enum { LIMITS_PERIOD_MS = 50, EXIT_TIMED_OUT = 124, EXIT_KILLED = 128 + SIGKILL, MIB = 1 << 20 };

struct attendant {
    struct dw_run *run;
    int64_t started, next_measure;
    bool stop_requested, told_disk, told_tasks;
};

void dw_run_announce(struct dw_run *run, enum dw_news news)
{
    run->news |= news;
    eventfd_write(run->news_bell, 1);
}

int dw_run_message_fd(const struct dw_run *run)
{
    return run->log_fd >= 0 ? run->log_fd : dw_terminal_message_fd(&run->terminal);
}

void dw_run_tell(struct dw_run *run, const char *level, const char *format, ...)
{
    dw_autobuf struct dw_buf text = { 0 };
    va_list args;
    va_start(args, format);
    dw_buf_vprintf(&text, format, args);
    va_end(args);
    int fd = dw_run_message_fd(run);
    run->options->report(fd >= 0 ? fd : STDERR_FILENO, level, dw_buf_text(&text));
}

static sigset_t operator_signals(void)
{
    static const int numbers[] = { SIGINT,  SIGQUIT, SIGHUP,  SIGTERM, SIGUSR1,
                                   SIGUSR2, SIGTSTP, SIGCONT, SIGWINCH };
    sigset_t signals;
    sigemptyset(&signals);
    for (size_t i = 0; i < DW_COUNT(numbers); i++)
        sigaddset(&signals, numbers[i]);
    return signals;
}

void dw_run_block_signals(void)
{
    sigset_t signals = operator_signals();
    sigaddset(&signals, SIGCHLD);
    sigaddset(&signals, SIGPIPE);
    sigaddset(&signals, SIGTTOU);
    sigaddset(&signals, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
}

static void signal_workload(const struct dw_run *run, int number, bool whole_job)
{
    // Once it has ended, its id could be another's.
    if (!run->tracer.ended)
        kill(whole_job ? -run->box.workload : run->box.workload, number);
}

static void pass_signal(struct attendant *attendant, int number)
{
    struct dw_run *run = attendant->run;
    if (number == SIGWINCH && run->terminal.master >= 0) {
        dw_terminal_resize(&run->terminal);
        return;
    }
    if (number == SIGCONT)
        dw_terminal_seize(&run->terminal);
    attendant->stop_requested |= number == SIGTSTP;
    // What a terminal sends goes to the whole job; what `kill` usually sends, to one process.
    signal_workload(run, number, number != SIGTERM && number != SIGUSR1 && number != SIGUSR2);
}

// The operator's shell sees its job stop, as it would without the box.
static void stop_with_workload(struct attendant *attendant)
{
    struct dw_run *run = attendant->run;
    if (!attendant->stop_requested && run->terminal.master < 0)
        return;
    dw_terminal_release(&run->terminal);
    // Ctrl-Z went only to the box's terminal, so whatever started us has not seen it.
    kill(attendant->stop_requested ? getpid() : 0, SIGTSTP);
    attendant->stop_requested = false;
    sigset_t stop;
    sigemptyset(&stop);
    sigaddset(&stop, SIGTSTP);
    pthread_sigmask(SIG_UNBLOCK, &stop, NULL);
    pthread_sigmask(SIG_BLOCK, &stop, NULL);
    pass_signal(attendant, SIGCONT);
}

static void reach_limit(struct dw_run *run, const char *name, uint64_t value, const char *unit,
                        int exit_status)
{
    dw_autobuf struct dw_buf text = { 0 };
    dw_buf_printf(&text, "the box reached its %s limit of %" PRIu64 " %s%s", name, value, unit,
                  exit_status ? ", and was ended" : "");
    if (exit_status) {
        run->limit_status = exit_status;
        dw_box_kill(&run->box);
    }
    dw_judge_note(run->judge, "limit_reached", dw_buf_text(&text));
    dw_run_tell(run, "limit", "%s", dw_buf_text(&text));
}

static void keep_limits(struct attendant *attendant, int64_t now)
{
    struct dw_run *run = attendant->run;
    const struct dw_limits *limits = &run->plan->limits;
    struct dw_usage usage;
    uint64_t ended_cpu_ms = run->tracer.ended_cpu_ms; // First, so that no process counts twice.
    dw_usage_measure(&run->box, limits, &usage);
    if (usage.disk_full && !attendant->told_disk)
        reach_limit(run, "disk", limits->disk_bytes / MIB, "MiB", 0);
    attendant->told_disk |= usage.disk_full;

    if (run->limit_status || run->tracer.ended)
        return;
    if (limits->wall_seconds &&
        (uint64_t)((now - attendant->started) / DW_SECOND) >= limits->wall_seconds)
        reach_limit(run, "wall time", limits->wall_seconds, "s", EXIT_TIMED_OUT);
    else if (limits->memory_bytes && usage.memory_bytes > limits->memory_bytes)
        reach_limit(run, "memory", limits->memory_bytes / MIB, "MiB", EXIT_KILLED);
    else if (limits->cpu_seconds && (usage.cpu_ms + ended_cpu_ms) / 1000 >= limits->cpu_seconds)
        reach_limit(run, "CPU time", limits->cpu_seconds, "s", EXIT_KILLED);
}

static unsigned take_news(struct attendant *attendant, unsigned wanted)
{
    struct dw_run *run = attendant->run;
    unsigned routine = DW_NEWS_STOPPED | DW_NEWS_TASK_LIMIT;
    unsigned news = atomic_fetch_and(&run->news, ~(routine | wanted));
    if (news & DW_NEWS_STOPPED)
        stop_with_workload(attendant);
    if ((news & DW_NEWS_TASK_LIMIT) && !attendant->told_tasks) {
        attendant->told_tasks = true;
        reach_limit(run, "process", run->plan->limits.processes, "processes and threads", 0);
    }
    return news & wanted;
}

unsigned dw_run_attend(struct dw_run *run, unsigned wanted)
{
    const struct dw_limits *limits = &run->plan->limits;
    bool limited =
        limits->wall_seconds || limits->memory_bytes || limits->cpu_seconds || limits->disk_bytes;
    sigset_t passed = operator_signals();
    dw_autoclose int signals = signalfd(-1, &passed, SFD_CLOEXEC | SFD_NONBLOCK);
    struct attendant attendant = { .run = run, .started = dw_clock_steady() };
    for (;;) {
        unsigned news = take_news(&attendant, wanted);
        int64_t now = dw_clock_steady();
        if (limited && (news || now >= attendant.next_measure)) {
            keep_limits(&attendant, now);
            attendant.next_measure = now + LIMITS_PERIOD_MS * DW_MILLISECOND;
        }
        if (news)
            return news;

        struct pollfd sources[SOURCES] = { { run->news_bell, POLLIN, 0 }, { signals, POLLIN, 0 } };
        dw_terminal_want(&run->terminal, sources + TERMINAL);
        if (poll(sources, SOURCES, limited ? LIMITS_PERIOD_MS : -1) <= 0)
            continue;
        eventfd_t ignored;
        if (sources[NEWS].revents)
            eventfd_read(run->news_bell, &ignored);
        dw_terminal_relay(&run->terminal, sources + TERMINAL);
        struct signalfd_siginfo received;
        if (sources[SIGNALS].revents && read(signals, &received, sizeof received) > 0)
            pass_signal(&attendant, (int)received.ssi_signo);
    }
}
