#include "enforce/hooks/table.h"

#include <sys/syscall.h>

#include "enforce/hooks/hooks.h"

// In `arguments`, A0 to A5 stand for the call's own; anything else is itself.
enum { A0 = INT_MIN, A1, A2, A3, A4, A5, CWD = AT_FDCWD, NOFOLLOW = AT_SYMLINK_NOFOLLOW };
enum {
    ALWAYS = 0,
    OPENS = DW_HOOK_READS | DW_HOOK_CHANGES | DW_HOOK_STAT,
    CHANGES = DW_HOOK_CHANGES,
};

const struct dw_trap dw_traps[] = {
    { SYS_openat, OPENS, dw_hook_open, { A0, A1, A2, A3 }, false },
    { SYS_execve, ALWAYS, dw_hook_exec, { CWD, A0, A1, A2 }, false },
    { SYS_execveat, ALWAYS, dw_hook_exec, { A0, A1, A2, A3, A4 }, false },
    { SYS_connect, ALWAYS, dw_hook_connect, { A0, A1, A2 }, false },
    { SYS_bind, ALWAYS, dw_hook_bind, { A0, A1, A2 }, false },
    { SYS_openat2, OPENS, dw_hook_open_how, { A0, A1, A2, A3 }, false },
    { SYS_mkdirat, CHANGES, dw_hook_mkdir, { A0, A1, A2 }, false },
    { SYS_mknodat, CHANGES, dw_hook_mknod, { A0, A1, A2 }, false },
    { SYS_unlinkat, CHANGES, dw_hook_unlink, { A0, A1, A2 }, false },
    { SYS_symlinkat, CHANGES, dw_hook_symlink, { A1, A2, A0 }, false },
    { SYS_linkat, CHANGES, dw_hook_link, { A0, A1, A2, A3, A4 }, false },
    { SYS_renameat, CHANGES, dw_hook_rename, { A0, A1, A2, A3 }, false },
    { SYS_renameat2, CHANGES, dw_hook_rename, { A0, A1, A2, A3, A4 }, false },
    { SYS_fchmodat, CHANGES, dw_hook_chmod, { A0, A1, A2 }, false },
    { SYS_fchmod, CHANGES, dw_hook_chmod, { A0, 0, A1 }, true },
    { SYS_fchownat, CHANGES, dw_hook_chown, { A0, A1, A2, A3, A4 }, false },
    { SYS_fchown, CHANGES, dw_hook_chown, { A0, 0, A1, A2 }, true },
    { SYS_truncate, CHANGES, dw_hook_truncate, { CWD, A0, A1 }, false },
    { SYS_utimensat, CHANGES, dw_hook_utimens, { A0, A1, A2, A3 }, false },
    { SYS_setxattr, CHANGES, dw_hook_setxattr, { CWD, A0, 0, A1, A2, A3, A4 }, false },
    { SYS_lsetxattr, CHANGES, dw_hook_setxattr, { CWD, A0, NOFOLLOW, A1, A2, A3, A4 }, false },
    { SYS_fsetxattr, CHANGES, dw_hook_setxattr, { A0, 0, 0, A1, A2, A3, A4 }, true },
    { SYS_removexattr, CHANGES, dw_hook_removexattr, { CWD, A0, 0, A1 }, false },
    { SYS_lremovexattr, CHANGES, dw_hook_removexattr, { CWD, A0, NOFOLLOW, A1 }, false },
    { SYS_fremovexattr, CHANGES, dw_hook_removexattr, { A0, 0, 0, A1 }, true },
    { SYS_newfstatat, DW_HOOK_STAT, dw_hook_stat, { A0, A1, A2, A3 }, false },
    { SYS_fstat, DW_HOOK_STAT, dw_hook_stat, { A0, 0, A1 }, true },
    { SYS_statx, DW_HOOK_STAT, dw_hook_statx, { A0, A1, A2, A3, A4 }, false },
    { SYS_faccessat, DW_HOOK_ACCESS, dw_hook_access, { A0, A1, A2 }, false },
    { SYS_faccessat2, DW_HOOK_ACCESS, dw_hook_access, { A0, A1, A2, A3 }, false },
    { SYS_readlinkat, DW_HOOK_READ_LINK, dw_hook_readlink, { A0, A1, A2, A3 }, false },
    { SYS_chdir, DW_HOOK_CHANGE_DIR, dw_hook_chdir, { CWD, A0 }, false },
    { SYS_fchdir, DW_HOOK_CHANGE_DIR, dw_hook_chdir, { A0 }, true },
    { SYS_sched_getaffinity, OPENS, dw_hook_affinity, { false }, false },
    { SYS_sched_setaffinity, OPENS, dw_hook_affinity, { true }, false },
#ifdef __x86_64__ // arm64 has only the forms above.
    { SYS_open, OPENS, dw_hook_open, { CWD, A0, A1, A2 }, false },
    { SYS_creat, CHANGES, dw_hook_open, { CWD, A0, O_CREAT | O_WRONLY | O_TRUNC, A1 }, false },
    { SYS_mkdir, CHANGES, dw_hook_mkdir, { CWD, A0, A1 }, false },
    { SYS_mknod, CHANGES, dw_hook_mknod, { CWD, A0, A1 }, false },
    { SYS_unlink, CHANGES, dw_hook_unlink, { CWD, A0 }, false },
    { SYS_rmdir, CHANGES, dw_hook_unlink, { CWD, A0, AT_REMOVEDIR }, false },
    { SYS_symlink, CHANGES, dw_hook_symlink, { CWD, A1, A0 }, false },
    { SYS_link, CHANGES, dw_hook_link, { CWD, A0, CWD, A1 }, false },
    { SYS_rename, CHANGES, dw_hook_rename, { CWD, A0, CWD, A1 }, false },
    { SYS_chmod, CHANGES, dw_hook_chmod, { CWD, A0, A1 }, false },
    { SYS_chown, CHANGES, dw_hook_chown, { CWD, A0, A1, A2 }, false },
    { SYS_lchown, CHANGES, dw_hook_chown, { CWD, A0, A1, A2, NOFOLLOW }, false },
    { SYS_utime, CHANGES, dw_hook_utime, { CWD, A0, A1 }, false },
    { SYS_utimes, CHANGES, dw_hook_utimes, { CWD, A0, A1 }, false },
    { SYS_futimesat, CHANGES, dw_hook_utimes, { A0, A1, A2 }, false },
    { SYS_stat, DW_HOOK_STAT, dw_hook_stat, { CWD, A0, A1 }, false },
    { SYS_lstat, DW_HOOK_STAT, dw_hook_stat, { CWD, A0, A1, NOFOLLOW }, false },
    { SYS_access, DW_HOOK_ACCESS, dw_hook_access, { CWD, A0, A1 }, false },
    { SYS_readlink, DW_HOOK_READ_LINK, dw_hook_readlink, { CWD, A0, A1, A2 }, false },
#endif
};
const size_t dw_trap_count = DW_COUNT(dw_traps);

const struct dw_open_match dw_open_matches[] = {
    { DW_HOOK_READS, O_PATH, 0 },
    { DW_HOOK_STAT, O_PATH, O_PATH },
    { DW_HOOK_CHANGES, O_PATH | O_WRONLY, O_WRONLY },
    { DW_HOOK_CHANGES, O_PATH | O_RDWR, O_RDWR },
    { DW_HOOK_CHANGES, O_PATH | O_CREAT, O_CREAT },
    { DW_HOOK_CHANGES, O_PATH | O_TRUNC, O_TRUNC },
};
const size_t dw_open_match_count = DW_COUNT(dw_open_matches);

static int own_argument(int source)
{
    return source >= A0 && source <= A5 ? source - A0 : -1;
}

int dw_trap_flags_argument(const struct dw_trap *trap)
{
    return trap->hook == dw_hook_open ? own_argument(trap->arguments[2]) : -1;
}

static bool open_is_trapped(unsigned hooks, uint64_t flags)
{
    for (size_t i = 0; i < dw_open_match_count; i++) {
        const struct dw_open_match *match = &dw_open_matches[i];
        if ((match->hooks & hooks) && (flags & match->mask) == match->value)
            return true;
    }
    return false;
}

const struct dw_trap *dw_trap_find(unsigned hooks, long number, const uint64_t raw[6])
{
    for (const struct dw_trap *trap = dw_traps; trap < dw_traps + dw_trap_count; trap++) {
        if (trap->number != number)
            continue;
        int flags_at = dw_trap_flags_argument(trap);
        bool trapped = flags_at >= 0 ? open_is_trapped(hooks, raw[flags_at])
                                     : trap->hooks == ALWAYS || (trap->hooks & hooks);
        return trapped ? trap : NULL;
    }
    return NULL;
}

void dw_trap_arguments(const struct dw_trap *trap, const uint64_t raw[6], struct dw_call *call)
{
    for (size_t i = 0; i < DW_CALL_ARGS; i++) {
        int own = own_argument(trap->arguments[i]);
        call->args[i] = own >= 0 ? raw[own] : (uint64_t)trap->arguments[i];
    }
    call->by_descriptor = trap->by_descriptor;
}
