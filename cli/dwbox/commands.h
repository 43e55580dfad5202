// cli/dwbox/commands.h: the subcommands of dwbox. `argv[0]` is the subcommand's name.
#pragma once

enum { DW_EXIT_USAGE = 2, DW_EXIT_REFUSED = 125 };

int dw_command_run(int argc, char **argv);
int dw_command_doctor(int argc, char **argv);
int dw_command_trust(int argc, char **argv);
int dw_command_log(int argc, char **argv);
int dw_command_why(int argc, char **argv);
int dw_command_reload(int argc, char **argv);
int dw_command_history(int argc, char **argv);
