// enforce/kernel.h: kernel interfaces that Debian 12's headers or C library lack.
#pragma once

#include <fcntl.h>
#include <linux/openat2.h>
#include <linux/seccomp.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifndef SECCOMP_IOCTL_NOTIF_SET_FLAGS // Linux 6.6
#define SECCOMP_IOCTL_NOTIF_SET_FLAGS SECCOMP_IOW(4, uint64_t)
#define SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP 1UL
#endif

#define DW_PIDFD_THREAD O_EXCL // Linux 6.9

// What the kernel returns from an interrupted call. No program is meant to see them.
enum {
    DW_ERESTARTSYS = 512,    // Start again, unless a handler without SA_RESTART runs.
    DW_ERESTARTNOINTR = 513, // Start again in any case.
    DW_ERESTARTNOHAND = 514, // Start again, unless any handler runs.
};

// The first version of struct sched_attr, whose header clashes with the C library's.
struct dw_sched_attr {
    uint32_t size, policy;
    uint64_t flags;
    int32_t nice;
    uint32_t priority;
    uint64_t runtime, deadline, period;
};

// Opens `path` for O_PATH use only.
static inline int dw_open_path(int directory, const char *path, int flags, uint64_t resolve)
{
    struct open_how how = { .flags = (unsigned)(flags | O_PATH | O_CLOEXEC), .resolve = resolve };
    return (int)syscall(SYS_openat2, directory, path, &how, sizeof how);
}
