// The clocks are wrapped at link time. SQLite's writes go through its table of system calls, and
// its syncs find the definitions here before libc's.
#include <sqlite3.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "tests/unit/store/box.h"

struct machine machine;

// NOLINTBEGIN(*-reserved-identifier)
int __real_clock_gettime(clockid_t clock, struct timespec *now);
int __wrap_clock_gettime(clockid_t clock, struct timespec *now);

int __wrap_clock_gettime(clockid_t clock, struct timespec *now)
{
    int result = __real_clock_gettime(clock, now);
    int64_t time = now->tv_sec * DW_SECOND + now->tv_nsec;
    time += clock == CLOCK_REALTIME ? machine.wall_shift : 0;
    time += clock == CLOCK_BOOTTIME ? machine.steady_shift : 0;
    *now = (struct timespec){ time / DW_SECOND, time % DW_SECOND };
    return result;
}
// NOLINTEND(*-reserved-identifier)

void let_time_pass(int64_t nanoseconds)
{
    machine.wall_shift += nanoseconds;
    machine.steady_shift += nanoseconds;
}

static int sync_or_fail(long call, int fd)
{
    machine.syncs++;
    if (!machine.sync_fails)
        return (int)syscall(call, fd);
    errno = EIO;
    return -1;
}

int fdatasync(int fd) // NOLINT(readability-inconsistent-declaration-parameter-name)
{
    return sync_or_fail(SYS_fdatasync, fd);
}

int fsync(int fd) // NOLINT(readability-inconsistent-declaration-parameter-name)
{
    return sync_or_fail(SYS_fsync, fd);
}

static ssize_t write_or_fail(int fd, const void *bytes, size_t len, off_t offset)
{
    machine.writes++;
    if (!machine.disk_full)
        return pwrite(fd, bytes, len, offset);
    errno = ENOSPC;
    return -1;
}

__attribute__((constructor)) static void intercept_writes(void)
{
    sqlite3_vfs *vfs = sqlite3_vfs_find(NULL);
    vfs->xSetSystemCall(vfs, "pwrite", (sqlite3_syscall_ptr)write_or_fail);
    vfs->xSetSystemCall(vfs, "pwrite64", (sqlite3_syscall_ptr)write_or_fail);
}
