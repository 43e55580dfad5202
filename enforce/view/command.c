#include <sys/stat.h>

#include "base/path.h"
#include "base/variables.h"
#include "enforce/view/build.h"

static bool is_program(const char *path)
{
    struct stat status;
    return path && stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

static bool in_view(struct dw_view *view, const char *path)
{
    const char *real = dw_view_real_path(view, path);
    const struct dw_mount *mount = real ? dw_view_mount(view, real) : NULL;
    return mount && mount->kind == DW_MOUNT_HOST;
}

static const char *join(struct dw_view *view, struct dw_str directory, const char *name)
{
    if (dw_str_starts(directory, DW_STR("/")))
        return dw_arena_printf(&view->arena, "%.*s/%s", DW_STR_ARGS(directory), name);
    return dw_arena_printf(&view->arena, "%s/%.*s/%s", view->workspace, DW_STR_ARGS(directory),
                           name);
}

// Prefers a program that the box can see, as a shell in the box would: a version manager's shim
// is of no use without the tree behind it.
static const char *search(struct dw_view *view, const char *name, const char *search_path)
{
    const char *first = NULL;
    struct dw_str rest = dw_str_of(search_path ? search_path : "/usr/bin:/bin");
    for (struct dw_str directory; dw_str_split(&rest, ':', &directory);) {
        const char *candidate = join(view, directory, name);
        if (!is_program(candidate))
            continue;
        if (!in_view(view, candidate)) {
            first = first ? first : candidate;
            continue;
        }
        if (first) {
            const char *note = dw_arena_printf(
                &view->arena,
                "running %s, as %s is outside the box's view (grant its folder with -v)", candidate,
                first);
            if (!dw_strings_push(&view->arena, &view->notes, note))
                return NULL;
        }
        return candidate;
    }
    return first;
}

bool dw_view_add_command(struct dw_view *view, const struct dw_process_plan *process,
                         struct dw_error *err)
{
    const char *name = process->command.items[0];
    const char *found = name;
    if (!strchr(name, '/'))
        found = search(view, name, dw_variables_get(process->env, "PATH"));
    else if (name[0] != '/')
        found = dw_arena_printf(&view->arena, "%s/%s", view->workspace, name);
    if (!found)
        return dw_fail(err, 0, "there is no program `%s` on the box's PATH", name);
    view->program = name[0] != '/' && strchr(name, '/') ? name : found;

    // The command may be named by its place under a -v mount.
    struct dw_place place;
    const char *real = NULL;
    if (strlen(found) < PATH_MAX) {
        dw_view_place(view, found, &place);
        real = dw_view_real_path(view, place.host);
    }
    if (!real)
        return dw_fail(err, errno, "find the program '%s'", name);
    if (!is_program(real))
        return dw_fail(err, 0, "'%s' is not an executable file", name);

    // An interpreter has to read its script.
    bool readable = dw_view_rights(view, real, NULL) & DW_MAY_READ;
    dw_view_add_entry(view, real, DW_MAY_EXEC | (readable ? 0 : DW_MAY_READ | DW_MAY_STAT), NULL);
    if (place.mount && place.mount->kind == DW_MOUNT_HOST && strcmp(place.host, real) == 0)
        return true;
    if (!in_view(view, real))
        dw_view_add_host(view, (struct dw_mount){ .box = real, .source = real });
    dw_view_add_alias(view, found, real);
    if (!dw_view_mount(view, found) || strstr(found, "/../"))
        view->program = real;
    return true;
}
