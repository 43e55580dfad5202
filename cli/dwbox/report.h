// cli/dwbox/report.h: what dwbox tells the operator, on stderr.
#pragma once

#include "base/error.h"

// Prints "dwbox: <level>: <text>", escaped for a terminal. Line breaks become indented lines, so
// that quoted text cannot pass for a message of its own.
void dw_report(const char *level, const char *format, ...) DW_PRINTF(2, 3);

void dw_report_to(int fd, const char *level, const char *text);

// Reports `err` and returns DW_EXIT_REFUSED.
int dw_refuse(const struct dw_error *err);

// Reports what getopt_long, whose option string must start with ':' (after any '+'), just
// rejected, and returns DW_EXIT_USAGE.
int dw_reject_option(int result, char **argv);
