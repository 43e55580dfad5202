#include "cli/dwbox/report.h"

#include <getopt.h>

#include "base/file.h"
#include "base/text.h"
#include "cli/dwbox/commands.h"

void dw_report_to(int fd, const char *level, const char *text)
{
    dw_autobuf struct dw_buf out = { 0 };
    dw_buf_printf(&out, "dwbox: %s: ", level);
    struct dw_str rest = dw_str_of(text);
    for (struct dw_str line; dw_str_split(&rest, '\n', &line);) {
        dw_text_escape(&out, line);
        dw_buf_add_text(&out, rest.len > 0 ? "\n  " : "\n");
    }
    // A closed stream leaves nobody to tell.
    (void)!dw_fd_write(fd, dw_buf_str(&out));
}

void dw_report(const char *level, const char *format, ...)
{
    dw_autobuf struct dw_buf text = { 0 };
    va_list args;
    va_start(args, format);
    dw_buf_vprintf(&text, format, args);
    va_end(args);
    dw_report_to(STDERR_FILENO, level, text.failed ? "out of memory" : dw_buf_text(&text));
}

int dw_refuse(const struct dw_error *err)
{
    dw_report("error", "%s", err->message);
    return DW_EXIT_REFUSED;
}

int dw_reject_option(int result, char **argv)
{
    const char *word = argv[optind - 1];
    char letter[] = { '-', (char)optopt, '\0' };
    if (optopt > 0 && optopt < 128 && strncmp(word, "--", 2) != 0)
        word = letter;
    dw_report("error", "%s `%s`; see `dwbox %s --help`",
              result == ':' ? "a value must follow" : "there is no option", word, argv[0]);
    return DW_EXIT_USAGE;
}
