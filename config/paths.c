#include "config/paths.h"

#include "base/path.h"

bool dw_path_step(struct dw_buf *path, struct dw_str name)
{
    if (name.len == 0 || dw_str_is(name, "."))
        return false;
    if (dw_str_is(name, "..")) {
        const char *slash = strrchr(dw_buf_text(path), '/');
        dw_buf_truncate(path, slash ? (size_t)(slash - path->data) : 0);
        return false;
    }
    dw_buf_add_char(path, '/');
    dw_buf_add_str(path, name);
    return !path->failed;
}

const char *dw_path_keep(struct dw_arena *arena, const struct dw_buf *path)
{
    return path->failed ? NULL : dw_arena_copy(arena, path->len ? dw_buf_str(path) : DW_STR("/"));
}

const char *dw_path_tidy(struct dw_arena *arena, const char *path)
{
    dw_autobuf struct dw_buf out = { 0 };
    struct dw_str rest = dw_str_of(path);
    for (struct dw_str name; dw_str_split(&rest, '/', &name);)
        dw_path_step(&out, name);
    return dw_path_keep(arena, &out);
}

const char *dw_path_folder(struct dw_arena *arena, const char *path)
{
    size_t len = (size_t)(dw_path_name(path) - path);
    return dw_arena_copy(arena, (struct dw_str){ path, len > 1 ? len - 1 : len });
}

const char *dw_path_spell(struct dw_arena *arena, const char *home, const char *path)
{
    const char *below = strcmp(home, "/") == 0 ? NULL : dw_path_below(path, home);
    return below ? dw_arena_printf(arena, "~%s%s", *below ? "/" : "", below) : path;
}
