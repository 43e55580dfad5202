// Holds each sandbox to its limits, counting all its processes together.
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>

#include "base/clock.h"
#include "enforce/hooks/usage.h"

enum { MIB = 1 << 20, GOES_ON = 0 };

static void reach_limit(struct dw_sandbox *sandbox, const char *name, uint64_t value,
                        const char *unit, int status)
{
    char text[256];
    snprintf(text, sizeof text, "%s reached its %s limit of %" PRIu64 " %s%s", sandbox->name, name,
             value, unit, status == GOES_ON ? "" : ", and was ended");
    if (status != GOES_ON)
        dw_sandbox_end(sandbox, status);
    dw_judge_note(sandbox->host->judge, "limit_reached", text);
    sandbox->host->tell(sandbox->host->context, "limit", text);
}

bool dw_limits_need_measuring(const struct dw_limits *limits)
{
    return limits->wall_seconds || limits->memory_bytes || limits->cpu_seconds ||
           limits->disk_bytes;
}

void dw_limits_report(struct dw_sandbox *sandbox)
{
    if (dw_cgroup_ran_out(&sandbox->cgroup))
        reach_limit(sandbox, "memory", sandbox->limits.memory_bytes / MIB, "MiB", DW_STATUS_KILLED);
    if (!sandbox->limits.disk_bytes || sandbox->told_disk || !dw_usage_disk_is_full(sandbox))
        return;
    sandbox->told_disk = true;
    reach_limit(sandbox, "disk", sandbox->limits.disk_bytes / MIB, "MiB", GOES_ON);
}

// The exact count walks page tables, so it is made only when the rough one is over.
static bool is_over_memory(const struct dw_sandbox *sandbox)
{
    uint64_t limit = sandbox->limits.memory_bytes;
    return !sandbox->cgroup.path && dw_usage_memory(sandbox, false) > limit &&
           dw_usage_memory(sandbox, true) > limit;
}

void dw_limits_keep(struct dw_sandbox *sandbox)
{
    const struct dw_limits *limits = &sandbox->limits;
    dw_limits_report(sandbox);
    if (sandbox->ended)
        return;

    uint64_t wall_seconds = (uint64_t)((dw_clock_steady() - sandbox->started) / DW_SECOND);
    if (limits->wall_seconds && wall_seconds >= limits->wall_seconds)
        reach_limit(sandbox, "wall time", limits->wall_seconds, "s", DW_STATUS_TIMED_OUT);
    else if (limits->memory_bytes && is_over_memory(sandbox))
        reach_limit(sandbox, "memory", limits->memory_bytes / MIB, "MiB", DW_STATUS_KILLED);
    else if (limits->cpu_seconds &&
             (dw_usage_cpu_ms(sandbox) + sandbox->ended_cpu_ms) / 1000 >= limits->cpu_seconds)
        reach_limit(sandbox, "CPU time", limits->cpu_seconds, "s", DW_STATUS_KILLED);
}

void dw_limits_count_task(struct dw_sandbox *sandbox, pid_t newcomer)
{
    uint64_t limit = sandbox->limits.processes;
    if (limit == 0 || sandbox->task_count < limit)
        return;
    if (!sandbox->told_tasks)
        reach_limit(sandbox, "process", limit, "processes and threads", GOES_ON);
    sandbox->told_tasks = true;
    // The kernel's own limit does not hold for root.
    if (sandbox->task_count > limit && geteuid() == 0)
        kill(newcomer, SIGKILL);
}
