#include "engine/telemetry/telemetry.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/hash.h"

// The store is held for one page at a time, so that a caller who must write waits little.
enum { PAGE_RECORDS = 64, NAME_SIZE = 32 };

void dw_telemetry_start(struct dw_telemetry *telemetry, const char *box_dir, int64_t head_id)
{
    uint64_t box_id = dw_hash(dw_str_of(box_dir), 0);
    *telemetry = (struct dw_telemetry){
        .box_dir = box_dir,
        .copied = head_id,
        .otlp = { .box_id = box_id,
                  .run_id = dw_hash(dw_str_of(box_dir), (uint64_t)dw_clock_wall()) },
    };
}

static int open_folder(const char *box_dir)
{
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s/private/telemetry", box_dir) >= PATH_MAX)
        return -1;
    mkdir(path, 0700);
    return open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

static const char *name_of(char name[NAME_SIZE], int age)
{
    snprintf(name, NAME_SIZE, "records.jsonl.%d", age);
    return age == 0 ? "records.jsonl" : name;
}

static int open_file(int folder_fd, off_t *size)
{
    char name[NAME_SIZE];
    int fd = openat(folder_fd, name_of(name, 0),
                    O_RDWR | O_APPEND | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    *size = fd < 0 ? 0 : lseek(fd, 0, SEEK_END);
    return fd;
}

static void rotate(int folder_fd)
{
    char from[NAME_SIZE], to[NAME_SIZE];
    for (int age = DW_TELEMETRY_OLD_FILES; age > 0; age--) {
        // Some file systems write a file out when it is renamed over another.
        unlinkat(folder_fd, name_of(to, age), 0);
        renameat(folder_fd, name_of(from, age - 1), folder_fd, name_of(to, age));
    }
}

static void append(int folder_fd, struct dw_str lines)
{
    off_t size = 0;
    dw_autoclose int fd = open_file(folder_fd, &size);
    if (size > 0 && size + (off_t)lines.len > DW_TELEMETRY_FILE_BYTES) {
        dw_close(&fd);
        rotate(folder_fd);
        fd = open_file(folder_fd, &size);
    }
    if (fd < 0 || size < 0)
        return;
    // Half a line, from a kill or a full disk, must not spoil the next one.
    char last = '\n';
    bool torn = size > 0 && pread(fd, &last, 1, size - 1) == 1 && last != '\n';
    if ((torn && !dw_fd_write(fd, DW_STR("\n"))) || !dw_fd_write(fd, lines))
        (void)!ftruncate(fd, size);
}

static bool gather(void *context, const struct dw_entry *entry, struct dw_error *err)
{
    (void)err;
    dw_otlp_add(context, entry);
    return true;
}

static int64_t newest_written(struct dw_journal *journal)
{
    int64_t id = dw_store_head(dw_journal_peek(journal))->id;
    dw_journal_end_peek(journal);
    return id;
}

// False if it got no further.
static bool gather_page(struct dw_telemetry *telemetry, struct dw_journal *journal)
{
    struct dw_scan scan = {
        .after = telemetry->copied,
        .limit = PAGE_RECORDS,
        .visit = gather,
        .context = &telemetry->otlp,
    };
    struct dw_error err;
    (void)!dw_store_scan(dw_journal_peek(journal), &scan, &err);
    dw_journal_end_peek(journal);
    bool moved = scan.after > telemetry->copied;
    telemetry->copied = scan.after;
    return moved;
}

void dw_telemetry_catch_up(struct dw_telemetry *telemetry, struct dw_journal *journal)
{
    int64_t goal = telemetry->box_dir ? newest_written(journal) : 0;
    if (telemetry->copied >= goal)
        return;
    dw_autoclose int folder_fd = open_folder(telemetry->box_dir);
    dw_autobuf struct dw_buf lines = { 0 };
    while (telemetry->copied < goal && gather_page(telemetry, journal)) {
        dw_buf_clear(&lines);
        dw_otlp_finish(&telemetry->otlp, &lines);
        if (lines.len > 0 && !lines.failed)
            append(folder_fd, dw_buf_str(&lines));
    }
    dw_otlp_free(&telemetry->otlp);
}
