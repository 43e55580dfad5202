#include "lang/syntax/import.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "lang/policy.h"

static const struct dw_source *find_pack(struct dw_nearest *nearest)
{
    const struct dw_str folder = DW_STR("stdlib/packs/"), suffix = DW_STR(".dw");
    const struct dw_source *source;
    for (size_t i = 0; (source = dw_source_builtin_at(i)); i++) {
        struct dw_str name = dw_str_of(source->name);
        if (!dw_str_starts(name, folder) || !dw_str_ends(name, suffix))
            continue;
        name = (struct dw_str){ name.data + folder.len, name.len - folder.len - suffix.len };
        if (dw_str_equal(name, nearest->wanted))
            return source;
        dw_nearest_offer(nearest, name);
    }
    return NULL;
}

static bool stays_below(struct dw_str name)
{
    if (name.len == 0 || name.data[0] == '/' || memchr(name.data, '\0', name.len))
        return false;
    struct dw_str part;
    while (dw_str_split(&name, '/', &part)) {
        if (dw_str_is(part, ".."))
            return false;
    }
    return true;
}

// Only a regular file will do: a FIFO or a terminal would make loading wait.
static bool read_regular_file(const char *path, struct dw_buf *out, struct dw_error *err)
{
    dw_autoclose int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0)
        return dw_fail(err, errno, "import '%s'", path);
    if (!S_ISREG(status.st_mode))
        return dw_fail(err, 0, "import '%s': it is not a regular file", path);
    return dw_fd_read(fd, path, DW_POLICY_BYTES_MAX, out, err);
}

static void add_path(struct dw_buf *path, const char *importer, struct dw_str name)
{
    dw_buf_add(path, importer, (size_t)(dw_path_name(importer) - importer));
    dw_buf_add_str(path, name);
    if (!dw_str_ends(name, DW_STR(".dw")) && !dw_str_ends(name, DW_STR(".cedar")))
        dw_buf_add_text(path, ".dw");
}

// The author may believe that the file's rules are in force.
static void warn_if_hidden(struct dw_span span, struct dw_str name, const char *path,
                           struct dw_diags *diags)
{
    if (access(path, F_OK) != 0 || strcmp(path, span.source->name) == 0)
        return;
    dw_diag_add(diags, DW_SEVERITY_WARNING, NULL, span,
                "this imports the built-in pack, not the file '%s'", path);
    dw_diag_help(diags, "write `import \"%.*s.dw\";` for the file, or rename it",
                 DW_STR_ARGS(name));
}

const struct dw_source *dw_import_read(struct dw_arena *arena, struct dw_span span,
                                       struct dw_str name, bool packs_only, struct dw_diags *diags)
{
    struct dw_nearest nearest = { .wanted = name };
    const struct dw_source *pack = find_pack(&nearest);
    bool reads_files = !packs_only && !span.source->builtin;
    dw_autobuf struct dw_buf path = { 0 }, bytes = { 0 };
    add_path(&path, span.source->name, name);
    if (pack && reads_files)
        warn_if_hidden(span, name, dw_buf_text(&path), diags);
    if (pack)
        return pack;
    if (!reads_files) {
        dw_diag_error(diags, span, "there is no rule pack `%.*s`", DW_STR_ARGS(name));
        dw_diag_suggest(diags, nearest.best);
        return NULL;
    }
    if (!stays_below(name)) {
        dw_diag_error(diags, span,
                      "an import names a rule pack, or a file in or below this folder");
        return NULL;
    }

    struct dw_error err;
    if (path.failed ? dw_fail_memory(&err) : read_regular_file(path.data, &bytes, &err))
        return dw_source_from_text(arena, path.data, dw_buf_str(&bytes), diags);
    if (err.code == ENOENT)
        dw_diag_error(diags, span, "there is no rule pack `%.*s`, and no file '%s'",
                      DW_STR_ARGS(name), path.data);
    else
        dw_diag_error(diags, span, "%s", err.message);
    dw_diag_suggest(diags, nearest.best);
    return NULL;
}

bool dw_import_is_same(const struct dw_source *loaded, const struct dw_source *imported)
{
    if (loaded->builtin != imported->builtin || !dw_str_equal(loaded->text, imported->text))
        return false;
    if (strcmp(loaded->name, imported->name) == 0)
        return true;
    struct stat a, b;
    return !loaded->builtin && stat(loaded->name, &a) == 0 && stat(imported->name, &b) == 0 &&
           a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}
