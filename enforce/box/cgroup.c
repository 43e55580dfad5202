#include "enforce/box/cgroup.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/path.h"

#define ROOT "/sys/fs/cgroup"
#define PREFIX "dwbox-"

enum { SETTING_MAX = 4096 };

static bool read_setting(const char *cgroup, const char *name, char text[SETTING_MAX])
{
    snprintf(text, SETTING_MAX, "%s/%s", cgroup, name);
    dw_autoclose int fd = open(text, O_RDONLY | O_CLOEXEC);
    ssize_t len = fd >= 0 ? read(fd, text, SETTING_MAX - 1) : -1;
    text[len > 0 ? len : 0] = '\0';
    return len > 0;
}

static bool write_setting(const char *cgroup, const char *name, const char *text)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", cgroup, name);
    dw_autoclose int fd = open(path, O_WRONLY | O_CLOEXEC);
    return fd >= 0 && dw_fd_write(fd, dw_str_of(text));
}

// A dwbox that was killed leaves its empty cgroup behind.
static void remove_leftovers(const char *parent)
{
    DIR *listing = opendir(parent);
    if (!listing)
        return;
    for (const struct dirent *item; (item = readdir(listing));) {
        bool ours = strncmp(item->d_name, PREFIX, strlen(PREFIX)) == 0;
        long process = ours ? strtol(item->d_name + strlen(PREFIX), NULL, 10) : 0;
        if (process > 0 && kill((pid_t)process, 0) != 0 && errno == ESRCH)
            unlinkat(dirfd(listing), item->d_name, AT_REMOVEDIR);
    }
    closedir(listing);
}

// The box leaves our own cgroup, and must not leave its limits behind.
static bool configure(const char *cgroup, const char *own, uint64_t memory_bytes)
{
    static const char *const inherited[] = { "pids.max", "cpu.max", "memory.high" };
    char text[SETTING_MAX];
    for (size_t i = 0; i < DW_COUNT(inherited); i++) {
        if (read_setting(own, inherited[i], text) && !write_setting(cgroup, inherited[i], text))
            return false;
    }
    uint64_t own_bytes = read_setting(own, "memory.max", text) ? strtoull(text, NULL, 10) : 0;
    snprintf(text, sizeof text, "%" PRIu64,
             own_bytes > 0 && own_bytes < memory_bytes ? own_bytes : memory_bytes);
    write_setting(cgroup, "memory.swap.max", "0"); // It is missing where there can be no swap.
    return write_setting(cgroup, "memory.max", text) &&
           write_setting(cgroup, "memory.oom.group", "1");
}

void dw_cgroup_enter(struct dw_cgroup *cgroup, pid_t process, uint64_t memory_bytes)
{
    char text[SETTING_MAX];
    dw_autobuf struct dw_buf own = { 0 };
    if (!read_setting("/proc/self", "cgroup", text) || strncmp(text, "0::/", 4) != 0)
        return;
    dw_buf_printf(&own, ROOT "%.*s", (int)strcspn(text + 3, "\n"), text + 3);

    // A cgroup that holds processes, as ours does, can give its children no controller. So the
    // box's goes beside it.
    dw_autobuf struct dw_buf path = { 0 };
    dw_buf_add(&path, own.data, own.failed ? 0 : (size_t)(dw_path_name(own.data) - own.data));
    remove_leftovers(dw_buf_text(&path));
    dw_buf_printf(&path, PREFIX "%d", process);
    if (own.failed || path.failed || mkdir(path.data, 0755) != 0)
        return;
    snprintf(text, sizeof text, "%d", process);
    if (configure(path.data, own.data, memory_bytes) &&
        write_setting(path.data, "cgroup.procs", text))
        cgroup->path = dw_steal(&path.data);
    else
        rmdir(path.data);
}

bool dw_cgroup_ran_out(const struct dw_cgroup *cgroup)
{
    char text[SETTING_MAX];
    return cgroup->path && read_setting(cgroup->path, "memory.events", text) &&
           !strstr(text, "\noom 0\n") && !strstr(text, "\noom_kill 0\n");
}

void dw_cgroup_remove(struct dw_cgroup *cgroup)
{
    if (cgroup->path)
        rmdir(cgroup->path);
    free(dw_steal(&cgroup->path));
}
