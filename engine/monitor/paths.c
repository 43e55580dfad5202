#include "engine/monitor/paths.h"

#include "lang/bytecode/packed.h"
#include "lang/data/entities.h"

uint32_t dw_paths_add(struct dw_paths *paths, struct dw_arena *arena, unsigned root,
                      struct dw_names names)
{
    dw_autobuf struct dw_buf key = { 0 };
    dw_buf_add_char(&key, (char)root);
    for (size_t i = 0; i < names.count; i++)
        dw_pack_append(&key, dw_string(names.items[i]));
    uint32_t number = 0;
    arena->failed |= key.failed;
    if (arena->failed || !dw_intern(&paths->numbers, arena, dw_buf_str(&key), &number))
        return 0;
    struct dw_path *path =
        number == paths->count ? DW_PUSH(arena, paths->items, paths->count) : NULL;
    if (path)
        *path = (struct dw_path){ .root = root, .names = names };
    return number;
}

struct dw_event_type *dw_paths_add_type(struct dw_paths *paths, struct dw_arena *arena,
                                        const struct dw_uid *action, struct dw_str kind)
{
    dw_autobuf struct dw_buf key = { 0 };
    dw_pack_append(&key, dw_entity(action));
    dw_buf_add_str(&key, kind);
    uint32_t number;
    arena->failed |= key.failed;
    if (arena->failed || !dw_intern(&paths->type_numbers, arena, dw_buf_str(&key), &number))
        return NULL;
    if (number < paths->type_count)
        return paths->types[number];
    struct dw_event_type *type = DW_NEW(arena, struct dw_event_type);
    struct dw_event_type **slot = type ? DW_PUSH(arena, paths->types, paths->type_count) : NULL;
    if (!slot)
        return NULL;
    *type = (struct dw_event_type){ .action = *action, .kind = kind };
    return *slot = type;
}

static struct dw_value read_root(const struct dw_event *event, const struct dw_path *path)
{
    switch (path->root) {
    case DW_ROOT_LOGGED:
        return event->logged;
    case DW_ROOT_KIND:
        return dw_string(event->kind);
    case DW_VAR_CONTEXT:
        return event->context;
    case DW_VAR_ACTION:
        return dw_entity(&event->action);
    default:
        break;
    }
    struct dw_value entity = path->root == DW_VAR_PRINCIPAL ? event->principal : event->resource;
    if (path->names.count == 0 || entity.kind != DW_ENTITY)
        return entity;
    const struct dw_entity_data *data = dw_entities_find(event->entities, entity.uid);
    return data ? data->attributes : (struct dw_value){ 0 };
}

struct dw_value dw_paths_read(struct dw_paths *paths, struct dw_path *path)
{
    struct dw_value value = read_root(paths->event, path);
    for (size_t i = 0; i < path->names.count; i++)
        value = dw_field_of(value, path->names.items[i]);
    path->reading = paths->reading;
    path->value = value;
    path->packed = (struct dw_str){ 0 };
    return value;
}

struct dw_str dw_paths_packed(struct dw_paths *paths, uint32_t number)
{
    struct dw_value value = dw_paths_value(paths, number);
    struct dw_path *path = &paths->items[number];
    if (!path->packed.data && value.kind != DW_NULL) {
        paths->scratch_used = true;
        path->packed = dw_pack_new(&paths->scratch, value);
    }
    return path->packed;
}
