// From a path as it was typed to the file that it names.
#include <limits.h>

#include "base/path.h"
#include "config/plan/loader.h"

enum { MOST_LINKS = 40 };

// Takes one step down, or up, from `path`, in which the root is empty. True if it went down.
static bool step(struct dw_buf *path, struct dw_str name)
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

static const char *keep(struct dw_arena *arena, const struct dw_buf *path)
{
    return path->failed ? NULL : dw_arena_copy(arena, path->len ? dw_buf_str(path) : DW_STR("/"));
}

const char *dw_place_tidy(struct dw_arena *arena, const char *path)
{
    dw_autobuf struct dw_buf out = { 0 };
    struct dw_str rest = dw_str_of(path);
    for (struct dw_str name; dw_str_split(&rest, '/', &name);)
        step(&out, name);
    return keep(arena, &out);
}

const char *dw_place_folder(struct dw_arena *arena, const char *path)
{
    size_t len = (size_t)(dw_path_name(path) - path);
    return dw_arena_copy(arena, (struct dw_str){ path, len > 1 ? len - 1 : len });
}

// As realpath, but a missing tail is kept, and the links on the way are listed.
static bool resolve(struct dw_arena *arena, const char *absolute, struct dw_place *place)
{
    dw_autobuf struct dw_buf path = { 0 };
    struct dw_str rest = dw_str_of(absolute);
    for (struct dw_str name; dw_str_split(&rest, '/', &name);) {
        if (!step(&path, name) || place->missing == ELOOP)
            continue;
        char target[PATH_MAX];
        ssize_t len = readlink(path.data, target, sizeof target);
        if (len <= 0)
            continue;
        if (place->links.count == MOST_LINKS) {
            place->missing = ELOOP;
            continue;
        }
        const char *onward =
            dw_arena_printf(arena, "%.*s/%.*s", (int)len, target, DW_STR_ARGS(rest));
        if (!onward || !dw_strings_push(arena, &place->links, keep(arena, &path)))
            return false;
        rest = dw_str_of(onward);
        dw_buf_truncate(&path, target[0] == '/' ? 0 : path.len - name.len - 1);
    }
    place->path = keep(arena, &path);
    if (place->path && !place->missing && lstat(place->path, &place->status) != 0)
        place->missing = errno;
    return place->path != NULL;
}

static bool check_spelling(struct dw_loader *loader, struct dw_origin origin, const char *text)
{
    if (text[0] == '\0')
        return dw_load_fail(loader, origin, NULL, "the path is empty");
    if (strlen(text) >= PATH_MAX)
        return dw_load_fail(loader, origin, NULL, "the path is longer than %d bytes", PATH_MAX - 1);
    if (text[0] == '~' && text[1] != '\0' && text[1] != '/')
        return dw_load_fail(loader, origin, "write the path in full",
                            "`~` stands only for your own home");
    for (const char *at = text; origin.node && *at; at++) {
        if ((unsigned char)*at < 0x20 || *at == 0x7f)
            return dw_load_fail(loader, origin, NULL, "the path holds a control character");
    }
    return true;
}

bool dw_place_find(struct dw_loader *loader, struct dw_origin origin, const char *base,
                   const char *text, struct dw_place *out)
{
    *out = (struct dw_place){ .origin = origin };
    if (!check_spelling(loader, origin, text))
        return false;
    if (text[0] == '~')
        base = loader->plan->home;
    const char *absolute =
        text[0] == '/' ? text
                       : dw_arena_printf(loader->arena, "%s/%s", base, text + (*text == '~'));
    if (!absolute || !resolve(loader->arena, absolute, out))
        return dw_fail_memory(loader->err);
    // After a symlink, `..` does not lead where it seems to.
    bool plain = out->links.count == 0 || strstr(absolute, "/..");
    out->written = plain ? out->path : dw_place_tidy(loader->arena, absolute);
    return out->written || dw_fail_memory(loader->err);
}

bool dw_place_in_config(struct dw_loader *loader, const struct dw_toml *node, const char *text,
                        struct dw_place *out)
{
    const char *workspace = loader->plan->agent.workspace;
    const char *base = node->file != loader->own_file && workspace ? workspace : loader->directory;
    if (!dw_place_find(loader, DW_AT(node), base, text, out))
        return false;
    // Else `deny = ["*.pem"]` would load and protect nothing.
    if (out->missing && strpbrk(text, "*?"))
        return dw_load_fail(loader, out->origin, "match names with `like` in a policy rule",
                            "a path here cannot be a pattern");
    if (out->missing && (text[0] == '$' || strstr(text, "${")))
        return dw_load_fail(loader, out->origin, "write `~` for your home",
                            "variables are not expanded in a path");
    return true;
}

bool dw_place_require(struct dw_loader *loader, const struct dw_place *place, mode_t type)
{
    if (place->missing)
        return loader->purpose != DW_PLAN_RUN ||
               dw_load_fail(loader, place->origin, NULL, "'%s': %s", place->path,
                            strerror(place->missing));
    if (type == 0 || (place->status.st_mode & S_IFMT) == type)
        return true;
    const char *wanted = type == S_IFDIR ? "a directory" : "a regular file";
    return dw_load_fail(loader, place->origin, NULL, "'%s' is not %s", place->path,
                        type == S_IFSOCK ? "a socket" : wanted);
}
