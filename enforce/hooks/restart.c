#include "enforce/hooks/restart.h"

#include <signal.h>
#include <sys/ptrace.h>
#include <sys/user.h>

#include "enforce/hooks/table.h"
#include "enforce/kernel.h"

#ifdef __x86_64__

// A traced thread is woken even by a signal that it ignores, and these calls then give up.
static bool fails_on_any_signal(long number, const uint64_t raw[6])
{
    switch (number) {
    case SYS_epoll_wait:
    case SYS_epoll_pwait:
        return (int)raw[3] < 0; // Starting again would lengthen a timeout, perhaps for ever.
    case SYS_rt_sigtimedwait:
        return raw[2] == 0;
    case SYS_read:
    case SYS_write:
    case SYS_recvfrom:
    case SYS_recvmsg:
    case SYS_accept:
    case SYS_accept4:
    case SYS_semop:
        return true;
    default:
        return false;
    }
}

void dw_restart_spurious_interruption(struct dw_task *task, int signal_number)
{
    struct user_regs_struct registers;
    if (ptrace(PTRACE_GETREGS, task->tid, NULL, &registers) != 0)
        return;
    const uint64_t raw[6] = { registers.rdi, registers.rsi, registers.rdx,
                              registers.r10, registers.r8,  registers.r9 };
    long number = (long)registers.orig_rax;
    long result = (long)registers.rax;
    // The signal came while the call was waiting for us, where the real call would not have waited.
    if (result == -DW_ERESTARTSYS && !task->interrupted &&
        dw_trap_find(task->sandbox->view->hooks, number, raw))
        result = -DW_ERESTARTNOINTR;
    else if (result == -EINTR && signal_number != SIGSTOP && fails_on_any_signal(number, raw))
        result = -DW_ERESTARTNOHAND;
    else
        return;
    registers.rax = (unsigned long)result;
    ptrace(PTRACE_SETREGS, task->tid, NULL, &registers);
}

#else

// On arm64 the kernel has chosen between restarting and failing before the tracer is told.
void dw_restart_spurious_interruption(struct dw_task *task, int signal_number)
{
    (void)task;
    (void)signal_number;
}

#endif
