// Uses each kernel feature in the way that a box does.
#include <linux/filter.h>
#include <linux/landlock.h>
#include <sched.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "enforce/box/features.h"
#include "enforce/doctor/checks.h"
#include "enforce/kernel.h"

static enum dw_health broken(struct dw_error *detail, const char *step,
                             void (*explain)(struct dw_error *))
{
    dw_error_set(detail, errno, "%s", step);
    explain(detail);
    return DW_BROKEN;
}

enum dw_health dw_check_namespaces(struct dw_error *detail)
{
    if (unshare(CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWIPC | CLONE_NEWUTS |
                CLONE_NEWCGROUP | CLONE_NEWNET) != 0)
        return broken(detail, "create namespaces", dw_explain_namespaces);
    // AppArmor lets the namespaces be made, and then withholds the rights in them.
    if (mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) != 0 || fsopen("tmpfs", 0) < 0)
        return broken(detail, "mount in a new namespace", dw_explain_namespaces);
    return DW_WORKS;
}

// Only a process inside a PID namespace can mount its /proc.
enum dw_health dw_check_proc(struct dw_error *detail)
{
    pid_t child = unshare(CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID) == 0 ? fork() : -1;
    if (child == 0)
        _exit(mount("proc", "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL) ? errno : 0);
    int status;
    if (child < 0 || waitpid(child, &status, 0) != child)
        return broken(detail, "start a process in new namespaces", dw_explain_namespaces);
    if (status == 0)
        return DW_WORKS;
    errno = WIFEXITED(status) ? WEXITSTATUS(status) : EPERM;
    return broken(detail, "mount /proc", dw_explain_proc);
}

static bool landlock_denies(void)
{
    struct landlock_ruleset_attr nothing = { .handled_access_fs = LANDLOCK_ACCESS_FS_READ_DIR };
    long ruleset = syscall(SYS_landlock_create_ruleset, &nothing, sizeof nothing, 0);
    return ruleset >= 0 && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
           syscall(SYS_landlock_restrict_self, ruleset, 0) == 0 && open("/", O_RDONLY) < 0;
}

enum dw_health dw_check_landlock(struct dw_error *detail)
{
    int version = dw_landlock_version(detail);
    if (version == 0)
        return DW_BROKEN;
    if (!landlock_denies()) {
        dw_error_set(detail, 0,
                     "its rules cannot be applied\nfix: in a container, allow the landlock_* "
                     "system calls");
        return DW_BROKEN;
    }
    bool limited = version < DW_LANDLOCK_GUARDS_SOCKETS;
    dw_error_set(detail, 0, "version %d%s%s%s", version,
                 limited ? "\nUnix datagram sockets are refused in a box" : "",
                 version < DW_LANDLOCK_SCOPES ? "\n--pid host is refused" : "",
                 version < DW_LANDLOCK_TRUNCATES ? "\nchanges to files are always hooked" : "");
    return limited ? DW_LIMITED : DW_WORKS;
}

enum dw_health dw_check_seccomp(struct dw_error *detail)
{
    struct sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
    struct sock_fprog program = { 1, &allow };
    unsigned flags = SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
    int listener = prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0
                       ? (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program)
                       : -1;
    if (listener < 0)
        return broken(detail, "install a system-call filter", dw_explain_seccomp);
    if (ioctl(listener, SECCOMP_IOCTL_NOTIF_SET_FLAGS, SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP) == 0)
        return DW_WORKS;
    dw_error_set(detail, 0, "hooks are slower than on Linux 6.6 and later");
    return DW_LIMITED;
}

// Returns the step that failed, or NULL.
static const char *inspect(pid_t child, int pidfd, int inherited)
{
    char byte = 0;
    struct iovec place = { &byte, sizeof byte };
    if (ptrace(PTRACE_SEIZE, child, NULL, PTRACE_O_EXITKILL) != 0)
        return "trace a child";
    if (process_vm_readv(child, &place, 1, &place, 1, 0) < 0)
        return "read a child's memory";
    return pidfd_getfd(pidfd, inherited, 0) < 0 ? "copy a child's descriptor" : NULL;
}

// The child gets a user namespace, as a box does: that is what satisfies Yama's level 2.
enum dw_health dw_check_tracing(struct dw_error *detail)
{
    dw_autoclose int inherited = open("/", O_PATH);
    dw_autoclose int pidfd = -1;
    unsigned long flags = CLONE_NEWUSER | CLONE_PIDFD | SIGCHLD;
    pid_t child = (pid_t)syscall(SYS_clone, flags, NULL, &pidfd, NULL, 0);
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0);
        pause();
        _exit(0);
    }
    if (child < 0)
        return broken(detail, "start a process in a new namespace", dw_explain_namespaces);
    const char *failed = inspect(child, pidfd, inherited);
    enum dw_health health = failed ? broken(detail, failed, dw_explain_ptrace) : DW_WORKS;
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    return health;
}
