// engine/index/prefetch.h: asks for memory that is about to be read.
//
// What one key of an index or one temporal block needs lies together. Asking for all of it at once,
// where following pointers would wait for each line in turn, keeps a large policy fast.
#pragma once

#include <stddef.h>
#include <stdint.h>

// It may run past the end of the object, since a prefetch never faults.
static inline void dw_prefetch(const void *start, size_t lines)
{
    enum { LINE = 64 };
#pragma GCC unroll 32
    for (uintptr_t i = 0; i < lines; i++)
        __builtin_prefetch(
            (void *)((uintptr_t)start + i * LINE)); // NOLINT(performance-no-int-to-ptr)
}
