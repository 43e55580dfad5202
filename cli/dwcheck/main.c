#include <stdio.h>

#include "base/text.h"
#include "cli/dwcheck/arguments.h"

static const struct command {
    const char *name;
    int (*run)(int argc, char **argv);
    const char *summary;
} commands[] = {
    { "check", dw_dwcheck_check, "validate and lint a box's policy (the default)" },
    { "test", dw_dwcheck_test, "play scenario files against a policy" },
    { "format", dw_dwcheck_format, "lay a policy out, keeping its comments" },
    { "explain", dw_dwcheck_explain, "say what a policy means in plain words" },
    { "check-parse", dw_dwcheck_check_parse, "check syntax and macros only" },
    { "validate", dw_dwcheck_validate, "validate a policy against any Cedar schema" },
    { "replay", dw_dwcheck_replay, "decide each event of a trace" },
    { "authorize", dw_dwcheck_authorize, "decide one Cedar request" },
    { "lower", dw_dwcheck_lower, "print a policy and its schema as plain Cedar" },
    { "schema", dw_dwcheck_schema, "check a schema, or make one from MCP tools" },
    { "disasm", dw_dwcheck_disasm, "show a policy's bytecode" },
};

static void print_usage(FILE *to)
{
    fputs("Usage: dwcheck [OPTIONS] FILE...\n"
          "       dwcheck COMMAND [OPTIONS]\n\n"
          "Checks Dogwood and Cedar policies.\n\n"
          "Commands:\n",
          to);
    for (size_t i = 0; i < DW_COUNT(commands); i++)
        fprintf(to, "  %-12s %s\n", commands[i].name, commands[i].summary);
    fputs("\n`dwcheck COMMAND --help` lists a command's options; `dwcheck --version` prints the "
          "version.\n",
          to);
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        print_usage(stderr);
        return DW_DWCHECK_FAILED;
    }
    if (argc == 3 && strcmp(argv[1], "help") == 0) {
        argv[1] = argv[2];
        argv[2] = "--help";
    }
    const char *word = argv[1];
    if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0 || strcmp(word, "help") == 0) {
        print_usage(stdout);
        return DW_DWCHECK_OK;
    }

    struct dw_nearest nearest = { .wanted = dw_str_of(word) };
    for (size_t i = 0; i < DW_COUNT(commands); i++) {
        if (strcmp(word, commands[i].name) == 0)
            return commands[i].run(argc - 1, argv + 1);
        dw_nearest_offer(&nearest, dw_str_of(commands[i].name));
    }
    if (nearest.best.data && word[0] != '-' && !strpbrk(word, "./") && access(word, F_OK) != 0)
        return dw_dwcheck_error(DW_DWCHECK_FAILED,
                                "there is no command or file `%s`; did you mean `%s`?", word,
                                nearest.best.data);
    return dw_dwcheck_check(argc, argv);
}
