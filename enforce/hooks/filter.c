#include "enforce/hooks/filter.h"

#include <linux/filter.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/mman.h>

#include "base/file.h"
#include "enforce/box/features.h"
#include "enforce/hooks/table.h"
#include "enforce/kernel.h"

// Every call up to this one has been read for paths and addresses. Later ones do not exist here.
enum { NEWEST_KNOWN = SYS_set_mempolicy_home_node, PROGRAM_MAX = BPF_MAXINSNS * 8 };

// From <linux/fs.h> and its neighbours, which clash with the C library's headers.
#define FS_SET_FLAGS _IOW('f', 2, long)
#define FS_SET_XATTR _IOW('X', 32, char[28])
#define FS_SET_ENCRYPTION _IOR('f', 19, char[12])
#define FS_ENABLE_VERITY _IOW('f', 133, char[128])
#define LOW_HALF UINT32_MAX // The kernel ignores the rest of an int argument.

static const struct {
    int number, code;
} refused[] = {
    // ENOSYS makes runtimes fall back to calls that the filter can read.
    { SYS_io_uring_setup, ENOSYS },
    { SYS_io_uring_enter, ENOSYS },
    { SYS_io_uring_register, ENOSYS },
    { SYS_clone3, ENOSYS },
    { SYS_name_to_handle_at, EOPNOTSUPP },
    { SYS_open_by_handle_at, EPERM },
    { SYS_mount, EPERM },
    { SYS_umount2, EPERM },
    { SYS_pivot_root, EPERM },
    { SYS_chroot, EPERM },
    { SYS_open_tree, EPERM },
    { SYS_move_mount, EPERM },
    { SYS_fsopen, EPERM },
    { SYS_fspick, EPERM },
    { SYS_mount_setattr, EPERM },
    { SYS_setns, EPERM },
    { SYS_ptrace, EPERM },
    { SYS_process_vm_readv, EPERM },
    { SYS_process_vm_writev, EPERM },
    { SYS_pidfd_getfd, EPERM },
    { SYS_add_key, EPERM },
    { SYS_request_key, EPERM },
    { SYS_keyctl, EPERM },
    { SYS_bpf, EPERM },
    { SYS_perf_event_open, EPERM },
    { SYS_userfaultfd, EPERM },
    { SYS_fanotify_init, EPERM },
    { SYS_syslog, EPERM },
    { SYS_quotactl, EPERM },
    { SYS_quotactl_fd, EPERM },
#ifdef __x86_64__
    { SYS_uselib, ENOSYS },
    { SYS_modify_ldt, EPERM },
#endif
};

struct builder {
    scmp_filter_ctx context;
    int result; // The first failure.
};

static void add(struct builder *builder, uint32_t action, int number, unsigned count,
                const struct scmp_arg_cmp *tests)
{
    if (builder->result == 0)
        builder->result = seccomp_rule_add_array(builder->context, action, number, count, tests);
}

static void add_if(struct builder *builder, uint32_t action, int number, unsigned argument,
                   uint64_t mask, uint64_t value)
{
    add(builder, action, number, 1, &SCMP_CMP(argument, SCMP_CMP_MASKED_EQ, mask, value));
}

static void add_traps(struct builder *builder, unsigned hooks)
{
    for (const struct dw_trap *trap = dw_traps; trap < dw_traps + dw_trap_count; trap++) {
        int flags_at = dw_trap_flags_argument(trap);
        if (flags_at < 0 && (trap->hooks == 0 || (trap->hooks & hooks)))
            add(builder, SCMP_ACT_NOTIFY, trap->number, 0, NULL);
        for (size_t i = 0; flags_at >= 0 && i < dw_open_match_count; i++) {
            const struct dw_open_match *match = &dw_open_matches[i];
            if (match->hooks & hooks)
                add_if(builder, SCMP_ACT_NOTIFY, trap->number, (unsigned)flags_at, match->mask,
                       match->value);
        }
    }
}

// Some families, such as vsock, reach outside whatever the network namespace.
static void refuse_sockets(struct builder *builder, int landlock_version)
{
    const uint32_t unsupported = SCMP_ACT_ERRNO(EAFNOSUPPORT);
    add(builder, unsupported, SYS_socket, 1, &SCMP_A0(SCMP_CMP_GT, AF_NETLINK, 0));
    for (uint64_t family = AF_INET + 1; family < AF_NETLINK; family++) {
        if (family != AF_INET6)
            add(builder, unsupported, SYS_socket, 1, &SCMP_A0(SCMP_CMP_EQ, family, 0));
    }
    add(builder, unsupported, SYS_socketpair, 1, &SCMP_A0(SCMP_CMP_GT, AF_UNIX, 0));
    if (landlock_version >= DW_LANDLOCK_GUARDS_SOCKETS)
        return;
    // A datagram can be sent to a host service's path with no connect for us to judge. SOCK_RAW
    // gives a datagram socket too, and the mask takes in both.
    const struct scmp_arg_cmp datagram[] = {
        SCMP_A0(SCMP_CMP_EQ, AF_UNIX, 0),
        SCMP_A1(SCMP_CMP_MASKED_EQ, 0xe, SOCK_DGRAM),
    };
    add(builder, unsupported, SYS_socket, DW_COUNT(datagram), datagram);
    add(builder, unsupported, SYS_socketpair, DW_COUNT(datagram), datagram);
}

static void add_refusals(struct builder *builder, unsigned hooks)
{
    const uint32_t forbidden = SCMP_ACT_ERRNO(EPERM);
    for (size_t i = 0; i < DW_COUNT(refused); i++)
        add(builder, SCMP_ACT_ERRNO((unsigned)refused[i].code), refused[i].number, 0, NULL);
    // Every other namespace needs capabilities, which only a new user namespace would give.
    add_if(builder, forbidden, SYS_clone, 0, CLONE_NEWUSER, CLONE_NEWUSER);
    add_if(builder, forbidden, SYS_clone, 0, CLONE_UNTRACED, CLONE_UNTRACED);
    // Another process could change a new program's directory after its start had been checked.
    add_if(builder, forbidden, SYS_clone, 0, CLONE_FS | CLONE_THREAD, CLONE_FS);
    add_if(builder, forbidden, SYS_unshare, 0, CLONE_NEWUSER, CLONE_NEWUSER);
    add_if(builder, forbidden, SYS_seccomp, 1, SECCOMP_FILTER_FLAG_NEW_LISTENER,
           SECCOMP_FILTER_FLAG_NEW_LISTENER);
    add_if(builder, forbidden, SYS_ioctl, 1, LOW_HALF, TIOCSTI);
    add_if(builder, forbidden, SYS_ioctl, 1, LOW_HALF, TIOCLINUX);
    if (!(hooks & DW_HOOK_CHANGES))
        return;
    // These change a file through a descriptor that was opened only to read.
    static const uint64_t changes[] = { FS_SET_FLAGS, FS_SET_XATTR, FS_SET_ENCRYPTION,
                                        FS_ENABLE_VERITY };
    for (size_t i = 0; i < DW_COUNT(changes); i++)
        add_if(builder, forbidden, SYS_ioctl, 1, LOW_HALF, changes[i]);
    // btrfs and bcachefs make, snapshot and remove whole trees that way. These are the type and the
    // number of each request.
    static const uint64_t subvolumes[] = { 0x9401, 0x940e, 0x940f, 0x9417, 0x9418,
                                           0x941a, 0x943f, 0xbc10, 0xbc11 };
    for (size_t i = 0; i < DW_COUNT(subvolumes); i++)
        add_if(builder, forbidden, SYS_ioctl, 1, UINT16_MAX, subvolumes[i]);
    // A lease would hold up the supervisor, which its holder needs in order to give it up.
    add_if(builder, SCMP_ACT_ERRNO(EINVAL), SYS_fcntl, 1, LOW_HALF, F_SETLEASE);
    // What the supervisor opens would slip past a program's own Landlock rules, unknown to it.
    add(builder, SCMP_ACT_ERRNO(ENOSYS), SYS_landlock_create_ruleset, 0, NULL);
}

// libseccomp can match only calls that it has names for.
static void add_ceiling(struct dw_buf *program)
{
    static const struct sock_filter ceiling[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, NEWEST_KNOWN, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
    };
    dw_buf_add(program, ceiling, sizeof ceiling);
}

bool dw_filter_build(unsigned hooks, int landlock_version, struct dw_buf *program,
                     struct dw_error *err)
{
    dw_autoclose int scratch = memfd_create("filter", MFD_CLOEXEC);
    struct builder builder = { scratch >= 0 ? seccomp_init(SCMP_ACT_ALLOW) : NULL, 0 };
    if (!builder.context)
        return dw_fail(err, errno, "start the system-call filter");
    builder.result =
        seccomp_attr_set(builder.context, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_ERRNO(ENOSYS));
    // The kernel caches the answer for most calls. These depend on arguments, so they go first.
    seccomp_syscall_priority(builder.context, SYS_openat, 255);
    seccomp_syscall_priority(builder.context, SYS_fcntl, 254);
    seccomp_syscall_priority(builder.context, SYS_ioctl, 253);
    add_traps(&builder, hooks);
    add_refusals(&builder, hooks);
    refuse_sockets(&builder, landlock_version);
    if (builder.result == 0)
        builder.result = seccomp_export_bpf(builder.context, scratch);
    seccomp_release(builder.context);
    if (builder.result != 0 || lseek(scratch, 0, SEEK_SET) != 0)
        return dw_fail(err, -builder.result, "build the system-call filter");
    add_ceiling(program);
    return dw_fd_read(scratch, "the system-call filter", PROGRAM_MAX, program, err);
}
