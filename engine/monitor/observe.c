// Gives an event to the instances that it can change.
#include "engine/monitor/update.h"

static bool offer(struct dw_monitor *monitor, struct dw_instance *instance, enum dw_effect *effect)
{
    if (instance->offered == monitor->events)
        return true;
    instance->offered = monitor->events;
    bool stored = dw_instance_update(monitor, instance, effect);
    if (!stored) {
        instance->lost = true;
        instance->lost_until = dw_ticks_after(monitor->now, instance->shape->units->horizon);
    }
    dw_instance_enlist(monitor, instance);
    return stored;
}

// Tables expire only when they are used, so before refusing anything all get their turn.
static void check_limit(struct dw_monitor *monitor)
{
    for (size_t i = 0; monitor->heap.used >= monitor->limit && i < monitor->shape_count; i++) {
        for (struct dw_instance *each = monitor->shapes[i]->instances; each; each = each->next)
            dw_instance_expire(monitor, each);
    }
    monitor->heap.full = monitor->heap.used >= monitor->limit;
}

bool dw_monitor_observe(struct dw_monitor *monitor, const struct dw_event *event,
                        enum dw_effect *effect, struct dw_error *err)
{
    *effect = DW_EFFECT_NONE;
    monitor->events++;
    if (monitor->shape_count == 0)
        return true;
    dw_monitor_begin(monitor, event, false);
    size_t count;
    const struct dw_candidate *shapes = dw_index_lookup(monitor->triggers, &count);
    struct dw_instance *armed = dw_steal(&monitor->rosters[DW_ROSTER_ARMED]);
    if (count == 0 && !armed)
        return true;

    monitor->partition = &monitor->logged_partition;
    check_limit(monitor);
    for (size_t i = 0; i < count; i++)
        dw_prefetch(monitor->shape_plans[shapes[i].item], DW_PLAN_LINES);
    bool stored = true;
    for (struct dw_instance *next; armed; armed = next) {
        next = armed->next_in[DW_ROSTER_ARMED];
        armed->listed[DW_ROSTER_ARMED] = false;
        stored &= offer(monitor, armed, effect);
    }
    for (size_t i = 0; i < count; i++) {
        for (struct dw_instance *each = monitor->shapes[shapes[i].item]->instances; each;
             each = each->next)
            stored &= offer(monitor, each, effect);
    }
    bool full = monitor->heap.full;
    monitor->heap.full = false;
    if (!stored && full)
        return dw_fail(err, 0, "the temporal state has reached its limit of %zu bytes",
                       monitor->limit);
    return stored || dw_fail_memory(err);
}
