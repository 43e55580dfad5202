// gateway/http/git.h: which refs a push over git's smart HTTP would change.
#pragma once

#include "gateway/http/message.h"

enum { DW_GIT_COMMANDS_MAX = 1 << 20 };

enum dw_git_result { DW_GIT_READ, DW_GIT_INCOMPLETE, DW_GIT_MALFORMED };

// `path` is canonical.
bool dw_git_is_push(const char *method, const char *path, const struct dw_headers *headers);

// Reads the commands at the start of a push's body. `refs` is set only once they are all there.
enum dw_git_result dw_git_read_refs(struct dw_str body, struct dw_arena *arena,
                                    struct dw_strings *refs);
