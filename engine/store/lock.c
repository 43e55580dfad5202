// private/lock: one writer at a time, and how far the history is known to reach.
#include <fcntl.h>
#include <stdio.h>

#include "engine/store/database.h"

enum { MARK_SIZE = 20 };

// A POSIX lock, because children do not inherit it: the box may outlive a killed supervisor by a
// moment, and must not hold up the next run.
static bool take_lock(struct dw_store *store, struct dw_error *err)
{
    struct flock lock = { .l_type = F_WRLCK };
    if (fcntl(store->lock_fd, F_SETLK, &lock) == 0)
        return true;
    if (errno != EAGAIN && errno != EACCES)
        return dw_fail(err, errno, "lock '%s'", store->folder);

    char holder[32] = "";
    if (fcntl(store->lock_fd, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK && lock.l_pid > 0)
        snprintf(holder, sizeof holder, " (process %d)", lock.l_pid);
    dw_error_set(err, 0,
                 "this box is already running%s, and two runs cannot share the history in '%s'; "
                 "to run a second box with a history of its own, add `--name NAME`",
                 holder, store->folder);
    err->code = DW_STORE_IN_USE;
    return false;
}

bool dw_lock_open(struct dw_store *store, struct dw_error *err)
{
    const char *path = dw_arena_printf(&store->arena, "%s/lock", store->folder);
    if (!path)
        return dw_fail_memory(err);
    int access = store->writable ? O_RDWR | O_CREAT : O_RDONLY;
    store->lock_fd = open(path, access | O_CLOEXEC | O_NOFOLLOW, 0600);
    if (store->lock_fd < 0)
        return (!store->writable && errno == ENOENT) || dw_fail(err, errno, "open '%s'", path);
    if (store->writable && !take_lock(store, err))
        return false;

    char text[MARK_SIZE + 1] = "";
    ssize_t len = pread(store->lock_fd, text, MARK_SIZE, 0);
    if (len < 0)
        return dw_fail(err, errno, "read '%s'", path);
    store->synced = strtoll(text, NULL, 10);
    return true;
}

// It needs no sync: an older mark only claims less.
bool dw_lock_mark(struct dw_store *store, int64_t synced, struct dw_error *err)
{
    char text[MARK_SIZE + 2];
    snprintf(text, sizeof text, "%019lld\n", (long long)synced);
    if (pwrite(store->lock_fd, text, MARK_SIZE, 0) != MARK_SIZE)
        return dw_fail(err, errno, "write '%s/lock'", store->folder);
    store->synced = synced;
    return true;
}
