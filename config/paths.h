// config/paths.h: building paths without looking at the disk. NULL means that memory ran out.
#pragma once

#include "base/arena.h"
#include "base/buf.h"

// Takes one step down, or up, from `path`, in which the root is empty. True if it went down.
bool dw_path_step(struct dw_buf *path, struct dw_str name);
const char *dw_path_keep(struct dw_arena *arena, const struct dw_buf *path);

// Drops `.`, `..` and extra slashes from an absolute path.
const char *dw_path_tidy(struct dw_arena *arena, const char *path);
const char *dw_path_folder(struct dw_arena *arena, const char *path);
// As rules see it, with the home as `~`.
const char *dw_path_spell(struct dw_arena *arena, const char *home, const char *path);
