// Finds the few instances that an event can change.
#include "engine/monitor/update.h"

static bool read_probe(void *context, uint32_t probe, struct dw_value *out)
{
    *out = dw_paths_value(context, probe);
    return true;
}

struct trigger {
    struct dw_arena *arena;
    struct dw_guard guards[DW_GUARDS_MAX];
    size_t count;
};

// Returns room for the keys, or NULL.
static struct dw_key *add_guard(struct trigger *trigger, uint32_t path, size_t key_count)
{
    struct dw_key *keys = trigger->count < DW_GUARDS_MAX
                              ? DW_NEW_ARRAY(trigger->arena, struct dw_key, key_count)
                              : NULL;
    if (keys)
        trigger->guards[trigger->count++] =
            (struct dw_guard){ .probe = path, .keys = keys, .key_count = key_count };
    return keys;
}

static void guard_value(struct trigger *trigger, uint32_t path, struct dw_value value)
{
    bool is_key = value.kind == DW_BOOL || value.kind == DW_LONG || value.kind == DW_STRING ||
                  value.kind == DW_ENTITY;
    struct dw_key *key = is_key ? add_guard(trigger, path, 1) : NULL;
    if (key)
        *key = (struct dw_key){ DW_KEY_EQUAL, value };
}

static void guard_patterns(struct trigger *trigger, const struct dw_node *field)
{
    const struct dw_argument *argument = field->argument;
    struct dw_key *keys = add_guard(trigger, field->path, argument->like_count);
    for (size_t i = 0; keys && i < argument->like_count; i++) {
        bool exact;
        if (!dw_pattern_key(&argument->like[i], &keys[i], &exact)) {
            trigger->count--;
            return;
        }
    }
}

static bool index_predicate(struct dw_monitor *monitor, uint32_t shape, const struct dw_node *node)
{
    struct trigger trigger = { .arena = &monitor->arena };
    guard_value(&trigger, monitor->action_path, dw_entity(&node->source->action));
    guard_value(&trigger, monitor->kind_path, dw_string(node->source->event_kind));
    for (size_t i = 0; i < node->child_count; i++) {
        const struct dw_node *field = node->children[i];
        if (field->child_count == 0)
            guard_patterns(&trigger, field);
        else if (field->children[0]->kind == DW_NODE_CONSTANT)
            guard_value(&trigger, field->path, field->children[0]->value);
    }
    return dw_index_add(monitor->triggers, shape, 0, trigger.guards, trigger.count);
}

static bool index_shape(struct dw_monitor *monitor, uint32_t shape)
{
    const struct dw_unit *unit = monitor->shapes[shape]->units;
    if (unit->sees_all)
        return dw_index_add(monitor->triggers, shape, 0, NULL, 0);
    for (size_t i = 0; i < unit->capture_count; i++) {
        if (!index_predicate(monitor, shape, unit->captures[i]))
            return false;
    }
    for (size_t i = 0; i < unit->access_count; i++) {
        const struct dw_node *trigger = unit->accesses[i]->trigger;
        if (trigger && !index_predicate(monitor, shape, trigger))
            return false;
    }
    return true;
}

bool dw_monitor_index_triggers(struct dw_monitor *monitor)
{
    struct dw_index_source source = { .probe = read_probe, .context = &monitor->paths };
    monitor->triggers =
        dw_index_new(&monitor->arena, monitor->shape_count, monitor->paths.count, source);
    for (uint32_t i = 0; i < monitor->shape_count; i++) {
        if (!monitor->triggers || !index_shape(monitor, i))
            return false;
    }
    return !monitor->arena.failed;
}

static bool offer(struct dw_monitor *monitor, struct dw_instance *instance, enum dw_effect *effect)
{
    if (instance->offered == monitor->events || instance->users == 0)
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
