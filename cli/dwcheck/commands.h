// cli/dwcheck/commands.h: the commands of dwcheck. `argv[0]` is the command's name.
#pragma once

// Dogwood's exit statuses.
enum {
    DW_DWCHECK_OK = 0,
    DW_DWCHECK_IO = 1,     // A file cannot be read or written.
    DW_DWCHECK_FAILED = 2, // Bad usage, or errors in the input.
};

int dw_dwcheck_check(int argc, char **argv); // The default.
int dw_dwcheck_test(int argc, char **argv);
int dw_dwcheck_format(int argc, char **argv);
int dw_dwcheck_explain(int argc, char **argv);
int dw_dwcheck_check_parse(int argc, char **argv);
int dw_dwcheck_validate(int argc, char **argv);
int dw_dwcheck_replay(int argc, char **argv);
int dw_dwcheck_authorize(int argc, char **argv);
int dw_dwcheck_lower(int argc, char **argv);
int dw_dwcheck_schema(int argc, char **argv);
int dw_dwcheck_generate(int argc, char **argv); // `schema generate`
int dw_dwcheck_disasm(int argc, char **argv);
