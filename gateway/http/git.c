#include "gateway/http/git.h"

#include "config/egress/names.h"

enum { SIZE_DIGITS = 4 };

bool dw_git_is_push(const char *method, const char *path, const struct dw_headers *headers)
{
    if (strcmp(method, "GET") == 0 || strcmp(method, "HEAD") == 0)
        return false;
    for (size_t i = 0; i < headers->count; i++) {
        if (strcasestr(headers->items[i].value, "x-git-receive-pack-request"))
            return true;
    }
    return strcasestr(path, "git-receive-pack") != NULL;
}

// An empty `line` is the flush that ends the commands.
static enum dw_git_result take_line(struct dw_str *in, struct dw_str *line)
{
    struct dw_str digits;
    if (!dw_str_take(in, SIZE_DIGITS, &digits))
        return DW_GIT_INCOMPLETE;
    size_t size = 0;
    for (size_t i = 0; i < SIZE_DIGITS; i++) {
        int value = dw_hex_value(digits.data[i]);
        if (value < 0)
            return DW_GIT_MALFORMED;
        size = size * 16 + (size_t)value;
    }
    if (size > 0 && size <= SIZE_DIGITS)
        return DW_GIT_MALFORMED;
    return dw_str_take(in, size ? size - SIZE_DIGITS : 0, line) ? DW_GIT_READ : DW_GIT_INCOMPLETE;
}

static bool take_object_id(struct dw_str *in)
{
    struct dw_str id;
    if (!dw_str_split(in, ' ', &id) || (id.len != 40 && id.len != 64))
        return false;
    for (size_t i = 0; i < id.len; i++) {
        if (dw_hex_value(id.data[i]) < 0)
            return false;
    }
    return true;
}

// "<old> <new> <ref>". A signed push hides its commands in a certificate, and fails here.
static bool read_command(struct dw_str line, struct dw_arena *arena, struct dw_strings *refs)
{
    struct dw_str command;
    line.len -= dw_str_ends(line, DW_STR("\n"));
    if (!dw_str_split(&line, '\0', &command))
        return false;
    if (dw_str_starts(command, DW_STR("shallow ")))
        return true;
    bool has_old = take_object_id(&command), has_new = take_object_id(&command);
    return has_old && has_new && dw_str_starts(command, DW_STR("refs/")) &&
           dw_http_is_value(command) && !memchr(command.data, ' ', command.len) &&
           !memchr(command.data, '\t', command.len) &&
           dw_strings_push(arena, refs, dw_arena_copy(arena, command));
}

enum dw_git_result dw_git_read_refs(struct dw_str body, struct dw_arena *arena,
                                    struct dw_strings *refs)
{
    struct dw_str rest = body, line;
    if (rest.len > DW_GIT_COMMANDS_MAX)
        rest.len = DW_GIT_COMMANDS_MAX;
    enum dw_git_result result;
    while ((result = take_line(&rest, &line)) == DW_GIT_READ && line.len > 0)
        continue;
    if (result != DW_GIT_READ)
        return body.len >= DW_GIT_COMMANDS_MAX ? DW_GIT_MALFORMED : result;
    while (take_line(&body, &line) == DW_GIT_READ && line.len > 0) {
        if (!read_command(line, arena, refs))
            return DW_GIT_MALFORMED;
    }
    return DW_GIT_READ;
}
