// check_and_continue files|programs WORD COMMAND...: the supervisor that dwbox must not be. It
// denies a call whose path or first argument leads to something with WORD in its name, and
// otherwise lets the kernel read them again. The guard tests use it to show that their races can be
// won.
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

struct supervisor {
    bool judges_programs;
    const char *word;
    atomic_int listener;
};

static void peek(const struct seccomp_notif *call, unsigned long long address, void *to,
                 size_t size)
{
    struct iovec here = { to, size };
    struct iovec there = { (void *)address, size };
    process_vm_readv((pid_t)call->pid, &here, 1, &there, 1, 0);
}

// The caller works in our directory.
static bool leads_to(const struct seccomp_notif *call, unsigned long long address, const char *word)
{
    char path[256] = "";
    char real[PATH_MAX];
    peek(call, address, path, sizeof path - 1);
    return strstr(realpath(path, real) ? real : path, word) != NULL;
}

static bool is_forbidden(const struct seccomp_notif *call, const char *word)
{
    const unsigned long long *args = call->data.args;
    if (call->data.nr == SYS_connect)
        return leads_to(call, args[1] + offsetof(struct sockaddr_un, sun_path), word);
    if (call->data.nr != SYS_execve)
        return leads_to(call, args[1], word);
    unsigned long long first_argument = 0;
    peek(call, args[1] + sizeof(char *), &first_argument, sizeof first_argument);
    return leads_to(call, args[0], word) || leads_to(call, first_argument, word);
}

static void *serve(void *argument)
{
    struct supervisor *supervisor = argument;
    while (supervisor->listener < 0)
        usleep(100);
    for (;;) {
        struct seccomp_notif call = { 0 };
        if (ioctl(supervisor->listener, SECCOMP_IOCTL_NOTIF_RECV, &call) != 0)
            continue;
        struct seccomp_notif_resp answer = { .id = call.id };
        if ((call.data.nr == SYS_execve) == supervisor->judges_programs &&
            is_forbidden(&call, supervisor->word))
            answer.error = -EACCES;
        else
            answer.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
        ioctl(supervisor->listener, SECCOMP_IOCTL_NOTIF_SEND, &answer);
    }
    return NULL;
}

#define TRAP(number)                                     \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, (number), 0, 1), \
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF)

// The filter binds only this thread, and the child that it makes.
static int install_filter(void)
{
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        TRAP(SYS_openat),
        TRAP(SYS_unlinkat),
        TRAP(SYS_fchmodat),
        TRAP(SYS_execve),
        TRAP(SYS_connect),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = { sizeof code / sizeof code[0], code };
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    return (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER,
                        &program);
}

int main(int argc, char **argv)
{
    if (argc < 4)
        errx(2, "usage: check_and_continue files|programs WORD COMMAND...");
    struct supervisor supervisor = { strcmp(argv[1], "programs") == 0, argv[2], -1 };
    pthread_t thread;
    int listener = pthread_create(&thread, NULL, serve, &supervisor) == 0 ? install_filter() : -1;
    if (listener < 0)
        err(1, "start supervising");
    supervisor.listener = listener;
    pid_t child = fork();
    if (child == 0) {
        execv(argv[3], argv + 3);
        err(127, "%s", argv[3]);
    }
    int status;
    _exit(child > 0 && waitpid(child, &status, 0) == child && status == 0 ? 0 : 1);
}
