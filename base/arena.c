#include "base/arena.h"

#include <stdint.h>
#include <stdio.h>
#include <sys/mman.h>

// Tell AddressSanitizer where each allocation ends, or it would see only whole blocks.
#if defined(__SANITIZE_ADDRESS__)
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(start, size) ((void)(start), (void)(size))
#define ASAN_UNPOISON_MEMORY_REGION(start, size) ((void)(start), (void)(size))
#endif

enum { ALIGNMENT = 8, PAGE = 4096, FIRST_BLOCK = PAGE, LARGEST_STEP = 256 * 1024 };

struct dw_arena_block {
    struct dw_arena_block *older;
    size_t size, used;
    char bytes[];
};

static void free_blocks(struct dw_arena_block *block)
{
    while (block) {
        struct dw_arena_block *older = block->older;
        free(block);
        block = older;
    }
}

void dw_arena_free(struct dw_arena *arena)
{
    free_blocks(arena->block);
    *arena = (struct dw_arena){ .limit = arena->limit };
}

void dw_arena_reset(struct dw_arena *arena)
{
    arena->failed = false;
    struct dw_arena_block *block = arena->block;
    if (!block)
        return;
    free_blocks(dw_steal(&block->older));
    block->used = 0;
    arena->reserved = block->size;
    ASAN_POISON_MEMORY_REGION(block->bytes, block->size);
}

static bool add_block(struct dw_arena *arena, size_t needed)
{
    size_t size = arena->block ? arena->block->size * 2 : FIRST_BLOCK;
    if (size > LARGEST_STEP)
        size = LARGEST_STEP;
    if (size < needed)
        size = needed;
    if (arena->limit && arena->reserved + size > arena->limit)
        return false;
    struct dw_arena_block *block = malloc(sizeof *block + size);
    if (!block)
        return false;
    // An arena that has grown this far will fill the block, and one call beats a fault per page.
    if (size == LARGEST_STEP)
        madvise((char *)block - (uintptr_t)block % PAGE, size, MADV_POPULATE_WRITE);
    *block = (struct dw_arena_block){ .older = arena->block, .size = size };
    ASAN_POISON_MEMORY_REGION(block->bytes, size);
    arena->block = block;
    arena->reserved += size;
    return true;
}

static void *no_memory(struct dw_arena *arena)
{
    arena->failed = true;
    return NULL;
}

void *dw_arena_array(struct dw_arena *arena, size_t count, size_t size)
{
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > PTRDIFF_MAX / 2)
        return no_memory(arena);
    size_t padded = (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    bool fits = arena->block && padded <= arena->block->size - arena->block->used;
    if (!fits && !add_block(arena, padded))
        return no_memory(arena);
    char *start = arena->block->bytes + arena->block->used;
    arena->block->used += padded;
    ASAN_UNPOISON_MEMORY_REGION(start, bytes);
    return memset(start, 0, bytes);
}

char *dw_arena_copy(struct dw_arena *arena, struct dw_str text)
{
    char *copy = dw_arena_array(arena, text.len + 1, 1);
    if (copy && text.len > 0)
        memcpy(copy, text.data, text.len);
    return copy;
}

char *dw_arena_vprintf(struct dw_arena *arena, const char *format, va_list args)
{
    va_list measured;
    va_copy(measured, args);
    int len = vsnprintf(NULL, 0, format, measured);
    va_end(measured);
    if (len < 0)
        return no_memory(arena);
    char *text = dw_arena_array(arena, (size_t)len + 1, 1);
    if (text)
        vsnprintf(text, (size_t)len + 1, format, args);
    return text;
}

char *dw_arena_printf(struct dw_arena *arena, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = dw_arena_vprintf(arena, format, args);
    va_end(args);
    return text;
}

void *dw_arena_push(struct dw_arena *arena, void *items_address, size_t *count, size_t size)
{
    char *items;
    memcpy(&items, items_address, sizeof items);
    bool full = (*count & (*count - 1)) == 0; // Capacities are powers of two.
    if (full) {
        char *grown = dw_arena_array(arena, *count ? *count * 2 : 1, size);
        if (!grown)
            return NULL;
        if (*count > 0)
            memcpy(grown, items, *count * size);
        items = grown;
        memcpy(items_address, &items, sizeof items);
    }
    return memset(items + (*count)++ * size, 0, size);
}

bool dw_strings_push(struct dw_arena *arena, struct dw_strings *list, const char *text)
{
    const char **slot = text ? DW_PUSH(arena, list->items, list->count) : NULL;
    if (slot)
        *slot = text;
    return slot != NULL;
}
