// dwbox trust: shows what ./box.toml grants, and records it as accepted.
#include "config/trust.h"

#include <getopt.h>
#include <stdio.h>

#include "base/text.h"
#include "cli/dwbox/commands.h"
#include "cli/dwbox/report.h"
#include "config/reader.h"

static const char usage[] =
    "Usage: dwbox trust [--show | --revoke] [--config FILE]\n\n"
    "Shows what ./box.toml grants and accepts it, so that `dwbox run` uses it without --config.\n"
    "Any change to the file needs this again.\n\n"
    "  --show         only show it\n"
    "  --revoke       take the acceptance back\n"
    "  --config FILE  the box.toml of another folder\n";

enum mode { ACCEPT, SHOW, REVOKE };

static void add_row(struct dw_buf *out, const char *label, const char *text, const char *onward)
{
    dw_buf_printf(out, "  %-11s ", label);
    dw_text_escape(out, dw_str_of(text));
    if (onward) {
        dw_buf_add_text(out, " -> ");
        dw_text_escape(out, dw_str_of(onward));
    }
    dw_buf_add_char(out, '\n');
}

static void add_paths(struct dw_buf *out, const struct dw_process_plan *process)
{
    dw_buf_printf(out, "\nFiles of %s:\n", process->sandbox);
    add_row(out, "workspace", process->workspace, NULL);
    for (size_t i = 0; i < process->grant_count; i++) {
        const struct dw_grant *grant = &process->grants[i];
        add_row(out, dw_grant_kind_name(grant->kind), grant->written,
                strcmp(grant->written, grant->path) != 0 ? grant->path : NULL);
    }
    for (size_t i = 0; i < process->mask_count; i++)
        add_row(out, "mask", process->masks[i].path, process->masks[i].stand_in);
}

static void add_value(struct dw_buf *out, const struct dw_toml *node)
{
    if (node->kind == DW_TOML_ARRAY) {
        dw_buf_add_char(out, '[');
        for (size_t i = 0; i < node->count; i++) {
            dw_buf_add_text(out, i ? ", " : "");
            add_value(out, node->items[i]);
        }
        dw_buf_add_char(out, ']');
        return;
    }
    struct dw_str written = { node->file->text.data + node->span.start,
                              node->span.end - node->span.start };
    const char *quote = node->kind == DW_TOML_STRING ? "\"" : "";
    dw_buf_add_text(out, quote);
    dw_text_escape(out, *quote ? node->text : written);
    dw_buf_add_text(out, quote);
}

// Walks the tree rather than the plan, so that no setting can be left out.
static void add_settings(struct dw_buf *out, const struct dw_toml *node)
{
    if (node->kind == DW_TOML_TABLE || (node->count > 0 && node->items[0]->kind == DW_TOML_TABLE)) {
        for (size_t i = 0; i < node->count; i++)
            add_settings(out, node->items[i]);
        return;
    }
    dw_buf_add_text(out, "  ");
    dw_toml_name(out, node);
    dw_buf_add_text(out, " = ");
    add_value(out, node);
    dw_buf_add_char(out, '\n');
}

static bool show(const struct dw_plan *plan, struct dw_error *err)
{
    dw_autobuf struct dw_buf out = { 0 };
    dw_buf_add_text(&out, "Settings of ");
    dw_text_escape(&out, dw_str_of(plan->config_path));
    dw_buf_add_text(&out, ":\n");
    add_settings(&out, plan->config);
    add_paths(&out, &plan->agent);
    for (size_t i = 0; i < plan->tool_count; i++)
        add_paths(&out, &plan->tools[i]);
    if (dw_toml_count(dw_toml_get(plan->config, "secret-source")) > 0)
        dw_buf_add_text(&out, "\nThe secret-source commands run outside any box, as you.\n");
    if (plan->policy_files.count > plan->baseline_policy_count)
        dw_buf_add_text(&out, "\nThe policy can permit more than this: read it too.\n");
    if (out.failed)
        return dw_fail_memory(err);
    if (fputs(out.data, stdout) == EOF || fflush(stdout) != 0)
        return dw_fail(err, errno, "write to standard output");
    return true;
}

static bool act(const struct dw_plan *plan, enum mode mode, struct dw_error *err)
{
    if (mode == REVOKE ? !dw_trust_revoke(plan, err) : !show(plan, err))
        return false;
    if (mode == ACCEPT && !dw_trust_record(plan, err))
        return false;
    bool trusted = dw_trust_find(plan) == DW_TRUST_CURRENT;
    printf("%s%s\n", mode == REVOKE ? "" : "\n",
           trusted ? "Trusted until it changes. To undo that: dwbox trust --revoke"
                   : "Not trusted.");
    return true;
}

int dw_command_trust(int argc, char **argv)
{
    static const struct option options[] = {
        { "config", required_argument, NULL, 'c' },
        { "show", no_argument, NULL, 's' },
        { "revoke", no_argument, NULL, 'r' },
        { "help", no_argument, NULL, 'h' },
        { 0 },
    };
    struct dw_flags flags = { .config = "box.toml" };
    enum mode mode = ACCEPT;
    for (int option; (option = getopt_long(argc, argv, ":h", options, NULL)) != -1;) {
        if (option == 'h')
            return fputs(usage, stdout) == EOF;
        if (option == 'c')
            flags.config = optarg;
        else if (option == 's' || option == 'r')
            mode = option == 's' ? SHOW : REVOKE;
        else
            return dw_reject_option(option, argv);
    }
    if (optind < argc) {
        dw_report("error", "unexpected `%s`; see `dwbox trust --help`", argv[optind]);
        return DW_EXIT_USAGE;
    }
    struct dw_error err;
    struct dw_plan *plan =
        dw_plan_load(&flags, mode == REVOKE ? DW_PLAN_LOCATE : DW_PLAN_CHECK, &err);
    bool ok = plan && act(plan, mode, &err);
    dw_plan_free(plan);
    return ok ? 0 : dw_refuse(&err);
}
