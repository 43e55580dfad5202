// enforce/box/cgroup.h: a hard ceiling on a box's memory, where the user may make a cgroup.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

// A zeroed value is no cgroup.
struct dw_cgroup {
    char *path;
};

// Puts `process`, which has no children yet, in a new version 2 cgroup. Does nothing if there is no
// place where the user may make one with a memory controller.
void dw_cgroup_enter(struct dw_cgroup *cgroup, pid_t process, uint64_t memory_bytes);
// Whether the kernel has killed the box for reaching the ceiling.
bool dw_cgroup_ran_out(const struct dw_cgroup *cgroup);
// Once its processes are gone.
void dw_cgroup_remove(struct dw_cgroup *cgroup);
