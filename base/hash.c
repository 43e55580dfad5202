#include "base/hash.h"

// Inlined, so that no program pays for loading another shared library. The analyser is spared
// the library's body.
#ifndef __clang_analyzer__
#define XXH_INLINE_ALL
#endif
#include <xxhash.h>

uint64_t dw_hash(struct dw_str bytes, uint64_t seed)
{
    return XXH3_64bits_withSeed(bytes.data, bytes.len, seed);
}
