// Indexes the shapes by the predicates that an event must match to change them.
#include "engine/monitor/state.h"

struct triggers {
    struct dw_monitor *monitor;
    struct dw_arena arena;
    struct dw_index_entry *entries; // Guards are added to the last.
    size_t count;
};

static bool read_probe(void *context, uint32_t probe, struct dw_value *out)
{
    *out = dw_paths_value(context, probe);
    return true;
}

static void add_guard(struct triggers *triggers, uint32_t path, struct dw_key *keys, size_t count)
{
    struct dw_index_entry *entry = &triggers->entries[triggers->count - 1];
    struct dw_guard *guard =
        entry->guard_count < DW_GUARDS_MAX
            ? dw_arena_push(&triggers->arena, &entry->guards, &entry->guard_count, sizeof(*guard))
            : NULL;
    if (guard)
        *guard = (struct dw_guard){ .probe = path, .keys = keys, .key_count = count };
}

static void guard_value(struct triggers *triggers, uint32_t path, struct dw_value value)
{
    struct dw_key *key =
        dw_kind_is_key(value.kind) ? DW_NEW(&triggers->arena, struct dw_key) : NULL;
    if (!key)
        return;
    *key = (struct dw_key){ DW_KEY_EQUAL, value };
    add_guard(triggers, path, key, 1);
}

static void guard_patterns(struct triggers *triggers, const struct dw_node *field)
{
    const struct dw_argument *argument = field->argument;
    struct dw_key *keys = DW_NEW_ARRAY(&triggers->arena, struct dw_key, argument->like_count);
    if (!keys)
        return;
    for (size_t i = 0; i < argument->like_count; i++)
        dw_pattern_key(&argument->like[i], &keys[i]);
    add_guard(triggers, field->path, keys, argument->like_count);
}

// A NULL `predicate` stands for every event.
static void add_trigger(struct triggers *triggers, uint32_t shape, const struct dw_node *predicate)
{
    struct dw_index_entry *entry = DW_PUSH(&triggers->arena, triggers->entries, triggers->count);
    if (entry)
        entry->candidate.item = shape;
    if (!entry || !predicate)
        return;
    const struct dw_event_type *type = predicate->event_type;
    guard_value(triggers, triggers->monitor->action_path, dw_entity(&type->action));
    guard_value(triggers, triggers->monitor->kind_path, dw_string(type->kind));
    for (size_t i = 0; i < predicate->child_count; i++) {
        const struct dw_node *field = predicate->children[i];
        if (field->child_count == 0)
            guard_patterns(triggers, field);
        else if (field->children[0]->kind == DW_NODE_CONSTANT)
            guard_value(triggers, field->path, field->children[0]->value);
    }
}

bool dw_monitor_index_triggers(struct dw_monitor *monitor)
{
    struct triggers triggers = { .monitor = monitor };
    for (uint32_t shape = 0; shape < monitor->shape_count; shape++) {
        const struct dw_unit *unit = monitor->shapes[shape]->units;
        if (unit->sees_all)
            add_trigger(&triggers, shape, NULL);
        for (size_t i = 0; i < unit->capture_count; i++)
            add_trigger(&triggers, shape, unit->captures[i]);
        for (size_t i = 0; i < unit->access_count; i++) {
            if (unit->accesses[i]->trigger)
                add_trigger(&triggers, shape, unit->accesses[i]->trigger);
        }
    }
    struct dw_index_source source = { read_probe, NULL, &monitor->paths, monitor->shape_count,
                                      monitor->paths.count };
    if (!triggers.arena.failed)
        monitor->triggers = dw_index_new(&monitor->arena, source, triggers.entries, triggers.count);
    dw_arena_free(&triggers.arena);
    return monitor->triggers != NULL;
}
