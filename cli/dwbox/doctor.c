#include "enforce/doctor/doctor.h"

#include <getopt.h>
#include <stdio.h>

#include "base/text.h"
#include "cli/dwbox/commands.h"
#include "cli/dwbox/report.h"

static const char usage[] =
    "Usage: dwbox doctor\n"
    "\n"
    "Tries each kernel feature that a box needs, and then a whole run, and prints the fix for\n"
    "whatever is missing. It changes nothing.\n"
    "\n"
    "Exit status: 0 if a box can run here; 1 if not; 2 for bad usage.\n";

static const char *const labels[] = {
    [DW_WORKS] = "ok",
    [DW_LIMITED] = "limited",
    [DW_BROKEN] = "FAILED",
    [DW_UNTRIED] = "not tried",
};

static void print_diagnosis(const struct dw_diagnosis *diagnosis)
{
    dw_autobuf struct dw_buf out = { 0 };
    dw_buf_printf(&out, "%-10s %s", labels[diagnosis->health], diagnosis->feature);
    const char *separator = ": ";
    struct dw_str rest = dw_str_of(diagnosis->detail.message);
    for (struct dw_str line; rest.len > 0 && dw_str_split(&rest, '\n', &line);) {
        dw_buf_add_text(&out, separator);
        dw_text_escape(&out, line);
        separator = "\n           ";
    }
    puts(dw_buf_text(&out));
}

int dw_command_doctor(int argc, char **argv)
{
    static const struct option options[] = { { "help", no_argument, NULL, 'h' }, { 0 } };
    int option = getopt_long(argc, argv, ":h", options, NULL);
    if (option == 'h') {
        fputs(usage, stdout);
        return 0;
    }
    if (option != -1)
        return dw_reject_option(option, argv);
    if (optind < argc) {
        dw_report("error", "`dwbox doctor` takes no argument, and got `%s`", argv[optind]);
        return DW_EXIT_USAGE;
    }

    struct dw_diagnosis diagnoses[DW_DOCTOR_CHECKS];
    bool healthy = dw_doctor_examine(diagnoses);
    for (size_t i = 0; i < DW_COUNT(diagnoses); i++)
        print_diagnosis(&diagnoses[i]);
    puts(healthy ? "\nThis machine can run a box." : "\nA box needs the fixes above.");
    return healthy ? 0 : 1;
}
