// gateway/net/lookup.h: one real look-up of a name, off the loop's thread.
#pragma once

#include "base/arena.h"
#include "gateway/io/loop.h"

struct dw_lookup;

// Wakes `owner` when it is done. NULL if it could not start.
struct dw_lookup *dw_lookup_start(const char *host, struct dw_task *owner);
// False until it is done. Then adds the numeric addresses, or sets `*failure`.
bool dw_lookup_finish(const struct dw_lookup *lookup, struct dw_arena *arena,
                      struct dw_strings *addresses, const char **failure);
void dw_lookup_free(struct dw_lookup *lookup);
