// enforce/box/usage.h: watches what a box uses, all its processes together.
#pragma once

#include "enforce/box/box.h"

struct dw_usage {
    uint64_t memory_bytes; // Exact only when it is over the limit; otherwise it may be too high.
    uint64_t cpu_ms;       // Of the processes that are alive now.
};

void dw_usage_measure(const struct dw_box *box, const struct dw_limits *limits,
                      struct dw_usage *usage);

bool dw_usage_disk_is_full(const struct dw_box *box);

// What one process has used by itself, from its `stat` file in /proc. 0 if that cannot be read.
uint64_t dw_usage_cpu_ms(int proc_directory);
