// enforce/hooks/entries.h: what the hooks that add a name to a directory share.
#pragma once

#include "enforce/hooks/act.h"

// 0 if `entry`, resolved with DW_ENTRY, can be created as something other than a directory.
int dw_entry_check_free(const struct dw_target *entry);

// Refuses to give `entry`'s name to a symlink or to an existing file if something on the floor is
// known by a path that passes through it.
int dw_entry_check_unguarded(struct dw_act *act, enum dw_file_operation operation,
                             const struct dw_target *entry);
