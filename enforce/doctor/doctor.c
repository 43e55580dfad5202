#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "enforce/doctor/checks.h"

enum { NAMESPACES, PROC, LANDLOCK, SECCOMP, TRACING, WHOLE_RUN };

static const struct check {
    const char *feature;
    dw_check_function *run;
    unsigned needs; // A bit for each earlier check.
} checks[DW_DOCTOR_CHECKS] = {
    [NAMESPACES] = { "user namespaces", dw_check_namespaces, 0 },
    [PROC] = { "a private /proc", dw_check_proc, 1 << NAMESPACES },
    [LANDLOCK] = { "Landlock", dw_check_landlock, 0 },
    [SECCOMP] = { "seccomp notifications", dw_check_seccomp, 0 },
    [TRACING] = { "tracing", dw_check_tracing, 1 << NAMESPACES },
    [WHOLE_RUN] = { "a whole run", dw_check_whole_run, (1 << WHOLE_RUN) - 1 },
};

static void run_in_child(const struct check *check, struct dw_diagnosis *diagnosis)
{
    struct dw_diagnosis *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pid_t child = shared == MAP_FAILED ? -1 : fork();
    if (child == 0) {
        *shared = *diagnosis;
        shared->health = check->run(&shared->detail);
        _exit(0);
    }
    int status;
    diagnosis->health = DW_BROKEN;
    if (child < 0 || TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) != child)
        dw_error_set(&diagnosis->detail, errno, "start the check");
    else if (WIFSIGNALED(status))
        dw_error_set(&diagnosis->detail, 0,
                     "the check was killed: %s\nfix: run dwbox outside whatever filters its "
                     "system calls",
                     strsignal(WTERMSIG(status)));
    else
        *diagnosis = *shared;
    if (shared != MAP_FAILED)
        munmap(shared, sizeof *shared);
}

bool dw_doctor_examine(struct dw_diagnosis diagnoses[DW_DOCTOR_CHECKS])
{
    // If it were ignored, as the caller's parent may have left it, no child could be waited for.
    signal(SIGCHLD, SIG_DFL);
    unsigned broken = 0;
    for (size_t i = 0; i < DW_DOCTOR_CHECKS; i++) {
        diagnoses[i] = (struct dw_diagnosis){ .feature = checks[i].feature, .health = DW_UNTRIED };
        if (!(checks[i].needs & broken))
            run_in_child(&checks[i], &diagnoses[i]);
        if (diagnoses[i].health == DW_BROKEN)
            broken |= 1U << i;
    }
    return broken == 0;
}
