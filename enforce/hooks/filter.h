// enforce/hooks/filter.h: the seccomp filter, which traps the hooked calls and refuses the ways
// around them.
#pragma once

#include "base/buf.h"
#include "base/error.h"

// Appends the BPF program for these `hooks` (enum dw_hook) on this kernel.
DW_MUST_CHECK bool dw_filter_build(unsigned hooks, int landlock_version, struct dw_buf *program,
                                   struct dw_error *err);
