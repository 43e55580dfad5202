#include "enforce/hooks/closeness.h"

#include "base/clock.h"
#include "enforce/hooks/hooks.h"

enum { STREAK_TO_HOLD = 3 };
// Then the scheduler gets a chance to move the pair to a better core.
#define LONGEST_HOLD (20 * DW_MILLISECOND)

void dw_closeness_start(struct dw_closeness *closeness)
{
    closeness->enabled = sched_getaffinity(0, sizeof closeness->all, &closeness->all) == 0 &&
                         CPU_COUNT(&closeness->all) > 1;
}

void dw_closeness_release(struct dw_closeness *closeness)
{
    closeness->streak = 0;
    if (!closeness->holding)
        return;
    closeness->holding = false;
    sched_setaffinity(closeness->caller, sizeof closeness->all, &closeness->all);
    sched_setaffinity(0, sizeof closeness->all, &closeness->all);
}

static void hold(struct dw_closeness *closeness, int64_t now)
{
    int core = sched_getcpu();
    if (core < 0 || core >= CPU_SETSIZE)
        return;
    cpu_set_t here;
    CPU_ZERO(&here);
    CPU_SET((size_t)core, &here);
    closeness->holding = closeness->used = true;
    closeness->held_since = now;
    sched_setaffinity(closeness->caller, sizeof here, &here);
    sched_setaffinity(0, sizeof here, &here);
}

void dw_closeness_note_call(struct dw_closeness *closeness, pid_t caller)
{
    if (!closeness->enabled)
        return;
    int64_t now = dw_clock_steady();
    if (caller != closeness->caller ||
        now - closeness->last_call > DW_CLOSENESS_PAUSE_MS * DW_MILLISECOND ||
        (closeness->holding && now - closeness->held_since > LONGEST_HOLD))
        dw_closeness_release(closeness);
    closeness->caller = caller;
    closeness->last_call = now;
    if (++closeness->streak == STREAK_TO_HOLD)
        hold(closeness, now);
}

void dw_closeness_note_newcomer(const struct dw_closeness *closeness, pid_t tid)
{
    if (closeness->enabled && closeness->used)
        sched_setaffinity(tid, sizeof closeness->all, &closeness->all);
}

int64_t dw_hook_affinity(struct dw_call *call)
{
    struct dw_closeness *closeness = &call->sandbox->host->closeness;
    dw_closeness_release(closeness);
    if (call->args[0])
        closeness->enabled = false;
    return DW_CONTINUE;
}
