#include "lang/box/programs.h"

enum { SHARED_FIELDS = 9, SPAWN_FIELDS = 11 };

static struct dw_value text(const char *value)
{
    return value ? dw_string(dw_str_of(value)) : (struct dw_value){ .kind = DW_NULL };
}

static struct dw_value set_of(struct dw_arena *arena, struct dw_strings words)
{
    struct dw_value *items = DW_NEW_ARRAY(arena, struct dw_value, words.count);
    for (size_t i = 0; items && i < words.count; i++)
        items[i] = text(words.items[i]);
    return items ? dw_set(items, words.count) : text(NULL);
}

static const char *command_line(struct dw_arena *arena, const struct dw_program_start *start)
{
    size_t size = strlen(start->program) + 1;
    for (size_t i = 0; i < start->arguments.count; i++)
        size += strlen(start->arguments.items[i]) + 1;
    char *line = dw_arena_array(arena, size, 1);
    char *end = line ? stpcpy(line, start->program) : NULL;
    for (size_t i = 0; end && i < start->arguments.count; i++)
        end = stpcpy(stpcpy(end, " "), start->arguments.items[i]);
    return line;
}

bool dw_program_inputs(struct dw_arena *arena, const struct dw_program_start *start,
                       struct dw_value *spawn_input, struct dw_value *exec_input)
{
    struct dw_strings arguments = start->arguments;
    const struct dw_field fields[SPAWN_FIELDS] = {
        { DW_STR("actor"), text(start->actor) },
        { DW_STR("arg1"), text(arguments.count > 0 ? arguments.items[0] : NULL) },
        { DW_STR("arg2"), text(arguments.count > 1 ? arguments.items[1] : NULL) },
        { DW_STR("arg_count"), dw_long((int64_t)arguments.count) },
        { DW_STR("args"), set_of(arena, arguments) },
        { DW_STR("command"), text(command_line(arena, start)) },
        { DW_STR("cwd"), text(start->directory) },
        { DW_STR("program"), text(start->program) },
        { DW_STR("sandbox"), text(start->sandbox) },
        { DW_STR("program_path"), text(start->path) },
        { DW_STR("credential_reads"),
          start->credential_stores.count ? set_of(arena, start->credential_stores) : text(NULL) },
    };
    struct dw_field *spawn = DW_NEW_ARRAY(arena, struct dw_field, SPAWN_FIELDS + SHARED_FIELDS);
    if (!spawn || arena->failed)
        return false;
    struct dw_field *exec = spawn + SPAWN_FIELDS;
    *spawn_input = dw_record(memcpy(spawn, fields, SPAWN_FIELDS * sizeof *spawn), SPAWN_FIELDS);
    *exec_input = dw_record(memcpy(exec, fields, SHARED_FIELDS * sizeof *exec), SHARED_FIELDS);
    return true;
}

bool dw_program_is_builtin(const char *name)
{
    static const char *builtins[] = {
        "alias",  "cat",  "cd",     "chmod", "cp",     "curl",    "cut",  "echo",     "export",
        "find",   "grep", "head",   "jq",    "lash",   "ln",      "ls",   "lua",      "mkdir",
        "mktemp", "mv",   "printf", "pwd",   "python", "python3", "read", "readlink", "rm",
        "rmdir",  "sed",  "set",    "sh",    "sort",   "tail",    "tee",  "test",     "touch",
        "tr",     "trap", "uniq",   "wc",    "xargs",
    };
    return dw_strings_contain((struct dw_strings){ builtins, DW_COUNT(builtins) }, name);
}
