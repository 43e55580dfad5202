// lang/bytecode/intern.h: numbers byte strings from 0 in order of first sight, so that a compiler
// can store equal things once. A zeroed table is ready to use.
#pragma once

#include <stdint.h>

#include "base/arena.h"

struct dw_interner {
    struct dw_interned *slots;
    size_t capacity, count;
};

// Copies a new `key` into `arena`, which must be the same each time. A result equal to the earlier
// `count` means that the key is new. False if out of memory.
DW_MUST_CHECK bool dw_intern(struct dw_interner *table, struct dw_arena *arena, struct dw_str key,
                             uint32_t *number);
