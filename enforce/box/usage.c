#include "enforce/box/usage.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/vfs.h>

enum { KIB = 1024, MS_PER_SECOND = 1000 };

static bool read_text(int directory, const char *name, char *text, size_t capacity)
{
    dw_autoclose int fd = openat(directory, name, O_RDONLY | O_CLOEXEC);
    ssize_t len = fd >= 0 ? read(fd, text, capacity - 1) : -1;
    text[len > 0 ? len : 0] = '\0';
    return len > 0;
}

static uint64_t kibibytes(const char *text, const char *label)
{
    const char *line = strstr(text, label);
    return line ? strtoull(line + strlen(label), NULL, 10) * KIB : 0;
}

uint64_t dw_usage_cpu_ms(int proc_directory)
{
    enum { FIELDS_BEFORE_USER_TIME = 12 };
    char text[1024];
    char *field = read_text(proc_directory, "stat", text, sizeof text) ? strrchr(text, ')') : NULL;
    for (int i = 0; field && i < FIELDS_BEFORE_USER_TIME; i++)
        field = strchr(field + 1, ' ');
    if (!field)
        return 0;
    uint64_t ticks = strtoull(field, &field, 10);
    ticks += strtoull(field, NULL, 10);
    return ticks * MS_PER_SECOND / (uint64_t)sysconf(_SC_CLK_TCK);
}

// Counting shared pages once means walking page tables, so that is done only when it matters.
static uint64_t memory_of(int process, bool exactly)
{
    char text[16384];
    if (exactly && read_text(process, "smaps_rollup", text, sizeof text))
        return kibibytes(text, "\nPss_Anon:") + kibibytes(text, "\nPss_Shmem:") +
               kibibytes(text, "\nSwapPss:");
    read_text(process, "status", text, sizeof text);
    return kibibytes(text, "\nRssAnon:") + kibibytes(text, "\nRssShmem:") +
           kibibytes(text, "\nVmSwap:");
}

static void add_processes(const struct dw_box *box, bool exactly, struct dw_usage *usage)
{
    dw_autoclose int fd = openat(box->root, "proc", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *listing = fd >= 0 ? fdopendir(fd) : NULL;
    if (!listing)
        return;
    dw_steal_fd(&fd);
    for (const struct dirent *item; (item = readdir(listing));) {
        if (strtol(item->d_name, NULL, 10) <= 1)
            continue;
        dw_autoclose int process = openat(dirfd(listing), item->d_name, O_PATH | O_CLOEXEC);
        usage->memory_bytes += memory_of(process, exactly);
        usage->cpu_ms += dw_usage_cpu_ms(process);
    }
    closedir(listing);
}

bool dw_usage_disk_is_full(const struct dw_box *box)
{
    struct statfs store;
    return fstatfs(box->root, &store) == 0 && store.f_bfree == 0;
}

void dw_usage_measure(const struct dw_box *box, const struct dw_limits *limits,
                      struct dw_usage *usage)
{
    struct statfs store = { 0 };
    fstatfs(box->root, &store);
    // The private directories live in memory too.
    const struct dw_usage files = {
        .memory_bytes = (store.f_blocks - store.f_bfree) * (uint64_t)store.f_bsize,
    };
    *usage = files;
    if (limits->memory_bytes || limits->cpu_seconds)
        add_processes(box, false, usage);
    if (limits->memory_bytes && usage->memory_bytes > limits->memory_bytes) {
        *usage = files;
        add_processes(box, true, usage);
    }
}
