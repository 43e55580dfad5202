// Changes a pinned file's mode, owner, times, length or extended attributes for the caller.
#include <linux/limits.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/xattr.h>
#include <utime.h>

#include "enforce/hooks/act.h"
#include "enforce/hooks/hooks.h"

enum { NANOSECONDS_PER_MICRO = 1000, MICROSECONDS_PER_SECOND = 1000000 };

static int begin(struct dw_act *act, enum dw_file_operation operation, uint64_t at_flags,
                 struct dw_target *target)
{
    if ((unsigned)at_flags & ~(unsigned)(AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH))
        return -EINVAL;
    struct dw_call *call = act->call;
    int result = dw_resolve_argument(call, 0, dw_resolve_flags(at_flags), target);
    if (result < 0)
        return result;
    if (call->by_descriptor && (fcntl(target->fd, F_GETFL) & O_PATH))
        return -EBADF;
    if (target->origin == DW_FOREIGN &&
        dw_stream_access(call->sandbox, &target->status) <= O_RDONLY)
        return -EACCES;
    result = dw_act_ask(act, operation, &target->place, 0);
    return result < 0 ? result : dw_act_begin(act, DW_COMPLETED);
}

int64_t dw_hook_chmod(struct dw_call *call)
{
    struct dw_act act = { .call = call };
    DW_TARGET(target);
    int result = begin(&act, DW_FILE_SET_PERMISSIONS, 0, &target);
    if (result == 0)
        result = S_ISLNK(target.status.st_mode)
                     ? -EOPNOTSUPP
                     : dw_result(chmod(dw_fd_path(target.fd).text, (mode_t)call->args[2]));
    return dw_act_end(&act, DW_COMPLETED, result);
}

int64_t dw_hook_chown(struct dw_call *call)
{
    uid_t user = (uid_t)call->args[2];
    gid_t group = (gid_t)call->args[3];
    // No other id exists in the box.
    bool known =
        (user == (uid_t)-1 || user == geteuid()) && (group == (gid_t)-1 || group == getegid());
    struct dw_act act = { .call = call };
    DW_TARGET(target);
    int result = begin(&act, DW_FILE_SET_PERMISSIONS, call->args[4], &target);
    if (result == 0)
        result = known ? dw_result(fchownat(target.fd, "", user, group, AT_EMPTY_PATH)) : -EPERM;
    return dw_act_end(&act, DW_COMPLETED, result);
}

int64_t dw_hook_truncate(struct dw_call *call)
{
    off_t length = (off_t)call->args[2];
    struct rlimit limit;
    if (length < 0 || prlimit(call->task->tid, RLIMIT_FSIZE, NULL, &limit) != 0)
        return -EINVAL;
    struct dw_act act = { .call = call };
    DW_TARGET(target);
    int result = begin(&act, DW_FILE_WRITE_CONTENT, 0, &target);
    if (result == 0)
        result = length > target.status.st_size && (rlim_t)length > limit.rlim_cur
                     ? -EFBIG
                     : dw_result(truncate(dw_fd_path(target.fd).text, length));
    return dw_act_end(&act, DW_COMPLETED, result);
}

// NULL `times` mean now.
static int64_t set_times(struct dw_call *call, const struct timespec *times, uint64_t at_flags)
{
    call->by_descriptor = call->args[1] == 0 && (int)call->args[0] != AT_FDCWD;
    struct dw_act act = { .call = call };
    DW_TARGET(target);
    int result = begin(&act, DW_FILE_WRITE_CONTENT, at_flags, &target);
    if (result == 0)
        result = dw_result(utimensat(AT_FDCWD, dw_fd_path(target.fd).text, times, 0));
    return dw_act_end(&act, DW_COMPLETED, result);
}

int64_t dw_hook_utimens(struct dw_call *call)
{
    struct timespec times[2];
    if (call->args[2] && dw_call_read(call, call->args[2], times, sizeof times) != 0)
        return -EFAULT;
    return set_times(call, call->args[2] ? times : NULL, call->args[3]);
}

int64_t dw_hook_utimes(struct dw_call *call)
{
    struct timeval given[2];
    struct timespec times[2];
    if (!call->args[2])
        return set_times(call, NULL, 0);
    if (dw_call_read(call, call->args[2], given, sizeof given) != 0)
        return -EFAULT;
    for (size_t i = 0; i < DW_COUNT(times); i++) {
        if (given[i].tv_usec < 0 || given[i].tv_usec >= MICROSECONDS_PER_SECOND)
            return -EINVAL;
        times[i] = (struct timespec){ given[i].tv_sec, given[i].tv_usec * NANOSECONDS_PER_MICRO };
    }
    return set_times(call, times, 0);
}

int64_t dw_hook_utime(struct dw_call *call)
{
    struct utimbuf given;
    if (!call->args[2])
        return set_times(call, NULL, 0);
    if (dw_call_read(call, call->args[2], &given, sizeof given) != 0)
        return -EFAULT;
    return set_times(call, (struct timespec[]){ { given.actime, 0 }, { given.modtime, 0 } }, 0);
}

static int read_attribute_name(const struct dw_call *call, char name[XATTR_NAME_MAX + 1])
{
    int result = dw_call_read_string(call, call->args[3], name, XATTR_NAME_MAX + 1);
    // A supervisor run by root could set file capabilities, which the caller cannot.
    if (result == 0 && strcmp(name, "security.capability") == 0)
        return -EPERM;
    return result == -ENAMETOOLONG ? -ERANGE : result;
}

// Access control lists are extended attributes, so all of these count as setting permissions.
int64_t dw_hook_setxattr(struct dw_call *call)
{
    char name[XATTR_NAME_MAX + 1];
    size_t size = call->args[5];
    int result = size > XATTR_SIZE_MAX ? -E2BIG : read_attribute_name(call, name);
    if (result < 0)
        return result;
    char *value = dw_arena_array(call->arena, size, 1);
    result = value ? dw_call_read(call, call->args[4], value, size) : -ENOMEM;
    struct dw_act act = { .call = call };
    DW_TARGET(target);
    if (result == 0)
        result = begin(&act, DW_FILE_SET_PERMISSIONS, call->args[2], &target);
    if (result == 0)
        result =
            dw_result(setxattr(dw_fd_path(target.fd).text, name, value, size, (int)call->args[6]));
    return dw_act_end(&act, DW_COMPLETED, result);
}

int64_t dw_hook_removexattr(struct dw_call *call)
{
    char name[XATTR_NAME_MAX + 1];
    struct dw_act act = { .call = call };
    DW_TARGET(target);
    int result = read_attribute_name(call, name);
    if (result == 0)
        result = begin(&act, DW_FILE_SET_PERMISSIONS, call->args[2], &target);
    if (result == 0)
        result = dw_result(removexattr(dw_fd_path(target.fd).text, name));
    return dw_act_end(&act, DW_COMPLETED, result);
}
