// Answers past operators by walking a unit's log from the newest record back.
#include "engine/monitor/solve.h"

static struct dw_place at_record(const struct dw_place *place, const struct dw_row *record)
{
    return (struct dw_place){ place->instance, record, place->newest };
}

static bool solve_at(struct dw_monitor *monitor, const struct dw_place *place,
                     const struct dw_row *record, const struct dw_node *node, dw_slots bound,
                     struct dw_then *then)
{
    struct dw_place there = at_record(place, record);
    size_t mark = dw_witness_mark(monitor);
    dw_witness_add(monitor->witnesses, record->stamp.id);
    return dw_solve(monitor, &there, node, bound, then) || dw_witness_undo(monitor, mark);
}

static bool holds_at(struct dw_monitor *monitor, const struct dw_place *place,
                     const struct dw_row *record, const struct dw_node *node, dw_slots bound)
{
    struct dw_place there = at_record(place, record);
    size_t mark = dw_witness_mark(monitor);
    bool holds = dw_solve(monitor, &there, node, bound, NULL);
    dw_witness_undo(monitor, mark);
    return holds;
}

// Checks the left side of a `since` once its right side has bound the variables.
struct ever_after {
    struct dw_then base;
    const struct dw_place *place;
    const struct dw_node *left;
    const struct dw_row *anchor, *last;
    dw_slots bound;
    struct dw_then *then;
};

static bool held_ever_after(struct dw_monitor *monitor, struct dw_then *self)
{
    const struct ever_after *check = (struct ever_after *)self;
    for (const struct dw_row *record = check->last; record != check->anchor;
         record = record->older_in_group) {
        if (!holds_at(monitor, check->place, record, check->left, check->bound))
            return false;
    }
    return dw_proceed(monitor, check->then);
}

// An explanation of `ever` names the first event, so for that the log is read from its start.
static bool solve_from_start(struct dw_monitor *monitor, const struct dw_place *place,
                             const struct dw_row *last, const struct dw_node *body, dw_slots bound,
                             struct dw_then *then)
{
    const struct dw_row *record = last;
    while (record->older_in_group)
        record = record->older_in_group;
    for (; record != last->newer_in_group; record = record->newer_in_group) {
        if (solve_at(monitor, place, record, body, bound, then))
            return true;
    }
    return false;
}

bool dw_solve_log(struct dw_monitor *monitor, const struct dw_place *place,
                  const struct dw_node *node, dw_slots bound, struct dw_then *then)
{
    const struct dw_node *body = dw_node_body(node), *left = node->children[0];
    const struct dw_row *last = place->record ? place->record : place->newest;
    int64_t now = place->record ? place->record->stamp.time : monitor->now;
    if (node->kind == DW_NODE_PREVIOUS) {
        if (last && (place->record || !monitor->again))
            last = last->older_in_group;
        return last && dw_within(last->stamp.time, node->window, now) &&
               solve_at(monitor, place, last, body, bound, then);
    }
    if (last && monitor->witnesses && node->kind == DW_NODE_FORMERLY && node->window == INT64_MAX)
        return solve_from_start(monitor, place, last, body, bound, then);

    bool is_since = node->kind == DW_NODE_SINCE;
    bool left_waits = is_since && !dw_slots_within(left->free, bound);
    struct ever_after check = { { held_ever_after }, place, left, NULL, last,
                                bound | node->free,  then };
    for (const struct dw_row *record = last;
         record && !monitor->error && dw_within(record->stamp.time, node->window, now);
         record = record->older_in_group) {
        check.anchor = record;
        if (solve_at(monitor, place, record, body, bound, left_waits ? &check.base : then))
            return true;
        if (is_since && !left_waits && !holds_at(monitor, place, record, left, bound))
            return false;
    }
    return false;
}
