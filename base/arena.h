// base/arena.h: many allocations that share one lifetime. A zeroed arena is ready to use.
//
// Every function returns NULL or false when memory, or the arena's limit, runs out, and also sets
// `failed`, so that a caller far above can tell this from its other errors.
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

#include "base/cleanup.h"
#include "base/str.h"

struct dw_arena {
    struct dw_arena_block *block;
    size_t reserved; // Bytes taken from the system.
    size_t limit;    // The most that `reserved` may become; 0 for no limit.
    bool failed;
};

void dw_arena_free(struct dw_arena *arena);
// Ends all allocations but keeps the newest block, so steady reuse does not call malloc.
void dw_arena_reset(struct dw_arena *arena);
#define dw_autoarena DW_CLEANUP(dw_arena_free)

// Zeroed, and aligned for pointers and 64-bit numbers.
void *dw_arena_array(struct dw_arena *arena, size_t count, size_t size);
#define DW_NEW(arena, type) ((type *)dw_arena_array((arena), 1, sizeof(type)))
#define DW_NEW_ARRAY(arena, type, count) ((type *)dw_arena_array((arena), (count), sizeof(type)))

// Both results end in a NUL.
char *dw_arena_copy(struct dw_arena *arena, struct dw_str text);
char *dw_arena_printf(struct dw_arena *arena, const char *format, ...) DW_PRINTF(2, 3);
char *dw_arena_vprintf(struct dw_arena *arena, const char *format, va_list args) DW_PRINTF(2, 0);

// Adds a zeroed element to the array at `*items_address` and returns it. The capacity is implied
// by the count, so the array must have been built from empty by this function alone.
void *dw_arena_push(struct dw_arena *arena, void *items_address, size_t *count, size_t size);
#define DW_PUSH(arena, items, count) \
    ((__typeof__(items))dw_arena_push((arena), &(items), &(count), sizeof(__typeof__(*(items)))))

// Adds `text` itself, not a copy. A NULL `text` counts as a failed allocation.
DW_MUST_CHECK bool dw_strings_push(struct dw_arena *arena, struct dw_strings *list,
                                   const char *text);
