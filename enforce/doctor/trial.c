// Runs `true` in a box with its hooks and its gateway, in a folder that is then removed.
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/file.h"
#include "enforce/doctor/checks.h"

enum { MESSAGES_MAX = 1 << 20, OPEN_FOLDERS = 8, NOT_STARTED = 127 };

static _Noreturn void become_run(const char *folder, int messages)
{
    bool ready = dup2(messages, STDOUT_FILENO) >= 0 && dup2(messages, STDERR_FILENO) >= 0 &&
                 chdir(folder) == 0 && mkdir("work", 0700) == 0 && chdir("work") == 0 &&
                 setenv("XDG_STATE_HOME", folder, 1) == 0 &&
                 setenv("PATH", "/usr/bin:/bin", 1) == 0;
    if (ready)
        execl("/proc/self/exe", "dwbox", "run", "--audit", "all", "--", "true", NULL);
    perror("start dwbox");
    _exit(NOT_STARTED);
}

static bool run_in(const char *folder, struct dw_error *detail)
{
    dw_autoclose int messages = memfd_create("messages", MFD_CLOEXEC);
    pid_t child = messages >= 0 ? fork() : -1;
    if (child == 0)
        become_run(folder, messages);
    int status;
    if (child < 0 || waitpid(child, &status, 0) != child)
        return dw_fail(detail, errno, "start dwbox");
    if (status == 0)
        return true;
    dw_autobuf struct dw_buf text = { 0 };
    lseek(messages, 0, SEEK_SET);
    return dw_fd_read(messages, "dwbox's messages", MESSAGES_MAX, &text, detail) &&
           dw_fail(detail, 0, "`dwbox run -- true` failed\n%s", dw_buf_text(&text));
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status;
    (void)kind;
    (void)place;
    return remove(path);
}

enum dw_health dw_check_whole_run(struct dw_error *detail)
{
    const char *parent = getenv("TMPDIR");
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s/dwbox-doctor.XXXXXX",
             parent && parent[0] == '/' ? parent : "/tmp");
    if (!mkdtemp(folder)) {
        dw_error_set(detail, errno, "create '%s'", folder);
        return DW_BROKEN;
    }
    bool ran = run_in(folder, detail);
    nftw(folder, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
    return ran ? DW_WORKS : DW_BROKEN;
}
