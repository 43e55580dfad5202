#include "enforce/mcp/files.h"

#include <fcntl.h>
#include <stdio.h>

#include "base/file.h"

enum { FILE_MAX = 32 << 20 };

static const char *locate(struct dw_buf *path, const char *box_dir, const char *stem,
                          const char *kind)
{
    dw_buf_printf(path, "%s/private/mcp/%s%s%s", box_dir, stem, *kind ? "." : "", kind);
    return path->failed ? "" : path->data;
}

json_t *dw_mcp_tools_read(const char *box_dir, const char *server, const char *kind,
                          struct dw_error *err)
{
    dw_autobuf struct dw_buf path = { 0 };
    dw_autobuf struct dw_buf text = { 0 };
    if (!dw_file_read(locate(&path, box_dir, server, kind), FILE_MAX, &text, err))
        return err->code == ENOENT && !path.failed ? json_object() : NULL;
    json_auto_t *json = json_loadb(dw_buf_text(&text), text.len, JSON_ALLOW_NUL, NULL);
    if (json_is_object(json))
        return json_incref(json);
    dw_error_set(err, 0, "'%s' is damaged; remove it to accept that server's tools as they are now",
                 path.data);
    return NULL;
}

static bool replace(const char *box_dir, const char *stem, const char *kind, const json_t *json,
                    bool durable, struct dw_error *err)
{
    dw_autobuf struct dw_buf folder = { 0 };
    dw_autobuf struct dw_buf path = { 0 };
    dw_autobuf struct dw_buf draft = { 0 };
    dw_autofree char *text = json_dumps(json, JSON_COMPACT);
    dw_buf_printf(&draft, "%s~%d", locate(&path, box_dir, stem, kind), getpid());
    if (!text || path.failed || draft.failed || strlen(text) > FILE_MAX)
        return dw_fail(err, EFBIG, "write '%s'", dw_buf_text(&path));
    if (!dw_make_directories(locate(&folder, box_dir, "", ""), 0700, err))
        return false;
    dw_autoclose int fd = open(draft.data, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (fd >= 0 && dw_fd_write(fd, dw_str_of(text)) && (!durable || fdatasync(fd) == 0) &&
        rename(draft.data, path.data) == 0)
        return true;
    dw_error_set(err, errno, "write '%s'", path.data);
    unlink(draft.data);
    return false;
}

bool dw_mcp_tools_write(const char *box_dir, const char *server, const char *kind,
                        const json_t *tools, struct dw_error *err)
{
    return replace(box_dir, server, kind, tools, true, err);
}

void dw_mcp_status_write(const char *box_dir, const json_t *rows, int *lock_fd)
{
    struct dw_error err;
    dw_autobuf struct dw_buf path = { 0 };
    if (!replace(box_dir, "status", "", rows, false, &err) || *lock_fd >= 0)
        return;
    *lock_fd = open(locate(&path, box_dir, "lock", ""), O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (*lock_fd >= 0 && fcntl(*lock_fd, F_SETLK, &(struct flock){ .l_type = F_WRLCK }) != 0)
        dw_close(lock_fd);
}

json_t *dw_mcp_status_read(const char *box_dir)
{
    dw_autobuf struct dw_buf lock_path = { 0 };
    dw_autobuf struct dw_buf path = { 0 };
    dw_autoclose int fd = open(locate(&lock_path, box_dir, "lock", ""), O_RDONLY | O_CLOEXEC);
    struct flock lock = { .l_type = F_RDLCK };
    if (fd < 0 || fcntl(fd, F_GETLK, &lock) != 0 || lock.l_type == F_UNLCK)
        return NULL;
    return json_load_file(locate(&path, box_dir, "status", ""), JSON_ALLOW_NUL, NULL);
}
