// Looks at a file for the caller without opening it. These calls are trapped only when a rule names
// their operation.
#include "enforce/hooks/act.h"
#include "enforce/hooks/hooks.h"
#include "enforce/kernel.h"

enum {
    UNMAPPED_ID = 65534,
    STAT_FLAGS = AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH | AT_NO_AUTOMOUNT | AT_STATX_SYNC_TYPE,
    ACCESS_FLAGS = AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH | AT_EACCESS,
};

static int look(struct dw_call *call, enum dw_file_operation operation,
                const struct dw_target *target)
{
    struct dw_act act = { .call = call };
    if (!call->sandbox->host->interest->named[operation])
        return 0;
    return dw_act_end(&act, DW_COMPLETED, dw_act_ask(&act, operation, &target->place, 0));
}

// Asking after a missing file is an event too: its answer says as much.
static int resolve_and_look(struct dw_call *call, enum dw_file_operation operation,
                            uint64_t at_flags, struct dw_target *target)
{
    unsigned flags = dw_resolve_flags(at_flags);
    int result = dw_resolve_argument(call, 0, flags, target);
    if (result == -ENOENT && dw_resolve_argument(call, 0, flags | DW_ENTRY, target) == 0)
        return look(call, operation, target) < 0 ? -EACCES : -ENOENT;
    // A file that is open for reading or writing has been judged already.
    if (result < 0 || !(fcntl(target->fd, F_GETFL) & O_PATH))
        return result;
    return look(call, operation, target);
}

// As the box's user namespace shows it.
static unsigned shown_id(const struct dw_call *call, unsigned id, unsigned own)
{
    return id == own || call->sandbox->view->sharing.users ? id : UNMAPPED_ID;
}

int64_t dw_hook_stat(struct dw_call *call)
{
    if ((int)call->args[3] & ~STAT_FLAGS)
        return -EINVAL;
    DW_TARGET(target);
    int result = resolve_and_look(call, DW_FILE_READ_METADATA, call->args[3], &target);
    if (result < 0)
        return result;
    target.status.st_uid = shown_id(call, target.status.st_uid, geteuid());
    target.status.st_gid = shown_id(call, target.status.st_gid, getegid());
    return dw_call_write(call, call->args[2], &target.status, sizeof target.status);
}

int64_t dw_hook_statx(struct dw_call *call)
{
    if ((int)call->args[2] & ~STAT_FLAGS)
        return -EINVAL;
    DW_TARGET(target);
    int result = resolve_and_look(call, DW_FILE_READ_METADATA, call->args[2], &target);
    if (result < 0)
        return result;
    struct statx status;
    int flags = ((int)call->args[2] & AT_STATX_SYNC_TYPE) | AT_EMPTY_PATH;
    if (statx(target.fd, "", flags, (unsigned)call->args[3], &status) != 0)
        return -errno;
    status.stx_uid = shown_id(call, status.stx_uid, geteuid());
    status.stx_gid = shown_id(call, status.stx_gid, getegid());
    return dw_call_write(call, call->args[4], &status, sizeof status);
}

int64_t dw_hook_access(struct dw_call *call)
{
    int mode = (int)call->args[2];
    if ((mode & ~(R_OK | W_OK | X_OK)) || ((int)call->args[3] & ~ACCESS_FLAGS))
        return -EINVAL;
    DW_TARGET(target);
    int result = resolve_and_look(call, mode & X_OK ? DW_FILE_EXEC : DW_FILE_READ_METADATA,
                                  call->args[3], &target);
    if (result == 0 && (mode & X_OK))
        result = look(call, DW_FILE_READ_METADATA, &target);
    return result < 0 ? result
                      : dw_result(syscall(SYS_faccessat2, target.fd, "", mode, AT_EMPTY_PATH));
}

int64_t dw_hook_readlink(struct dw_call *call)
{
    int capacity = (int)call->args[3];
    if (capacity <= 0)
        return -EINVAL;
    DW_TARGET(target);
    int result = dw_resolve_argument(call, 0, DW_ALLOW_EMPTY, &target);
    char text[PATH_MAX];
    if (result == 0 && !S_ISLNK(target.status.st_mode))
        return dw_call_read(call, call->args[1], text, 1) == 0 && !text[0] ? -ENOENT : -EINVAL;
    if (result == 0)
        result = look(call, DW_FILE_READ_LINK, &target);
    int len = result < 0 ? result : dw_read_link(call, &target, text);
    if (len < 0)
        return len;
    len = len < capacity ? len : capacity;
    return dw_call_write(call, call->args[2], text, (size_t)len) < 0 ? -EFAULT : len;
}

// Only the caller can change its own directory, so a race can get it into another one. That opens
// nothing: every later call is judged by its real path.
int64_t dw_hook_chdir(struct dw_call *call)
{
    DW_TARGET(target);
    int result = dw_resolve_argument(call, 0, DW_FOLLOW, &target);
    if (result == 0)
        result =
            S_ISDIR(target.status.st_mode) ? look(call, DW_FILE_CHANGE_DIR, &target) : -ENOTDIR;
    return result < 0 ? result : DW_CONTINUE;
}
