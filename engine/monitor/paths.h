// engine/monitor/paths.h: the places in an event that temporal conditions read.
//
// Each distinct path has a number, and is looked up and packed at most once for each event.
#pragma once

#include "engine/vm/field.h"
#include "lang/ast.h"
#include "lang/bytecode/intern.h"
#include "lang/event.h"

// The roots that follow those of enum dw_variable.
enum { DW_ROOT_LOGGED = DW_VAR_CONTEXT + 1, DW_ROOT_KIND };

// What a predicate asks of an event before it looks at its fields.
struct dw_event_type {
    struct dw_uid action;
    struct dw_str kind;
    uint64_t reading;
    bool matches;
};

struct dw_paths {
    struct dw_interner type_numbers;
    struct dw_event_type **types;
    size_t type_count;

    struct dw_interner numbers;
    struct dw_path {
        unsigned root;
        struct dw_names names;
        uint64_t reading; // The one that `value` and `packed` belong to.
        struct dw_value value;
        struct dw_str packed;
    } * items;
    size_t count;

    const struct dw_event *event;
    uint64_t reading;
    struct dw_arena scratch; // For the current event. Its `failed` is the reader's to check.
    bool scratch_used;
};

// Out of memory, it sets the arena's `failed`.
uint32_t dw_paths_add(struct dw_paths *paths, struct dw_arena *arena, unsigned root,
                      struct dw_names names);

// Each distinct type is stored once. NULL if out of memory.
struct dw_event_type *dw_paths_add_type(struct dw_paths *paths, struct dw_arena *arena,
                                        const struct dw_uid *action, struct dw_str kind);

static inline void dw_paths_begin(struct dw_paths *paths, const struct dw_event *event)
{
    if (paths->scratch_used)
        dw_arena_reset(&paths->scratch);
    paths->scratch_used = false;
    paths->event = event;
    paths->reading++;
}

static inline bool dw_paths_has_type(struct dw_paths *paths, struct dw_event_type *type)
{
    if (type->reading != paths->reading) {
        type->reading = paths->reading;
        type->matches = dw_same_uid(&paths->event->action, &type->action) &&
                        dw_same_text(paths->event->kind, type->kind);
    }
    return type->matches;
}

struct dw_value dw_paths_read(struct dw_paths *paths, struct dw_path *path);

// Null, or no data, if the event has nothing there.
static inline struct dw_value dw_paths_value(struct dw_paths *paths, uint32_t number)
{
    struct dw_path *path = &paths->items[number];
    return path->reading == paths->reading ? path->value : dw_paths_read(paths, path);
}

struct dw_str dw_paths_packed(struct dw_paths *paths, uint32_t number);
