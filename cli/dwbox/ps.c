// dwbox ps: the health of a running box's MCP servers.
#include "base/text.h"
#include "cli/dwbox/commands.h"
#include "cli/dwbox/log_box.h"
#include "cli/dwbox/report.h"
#include "config/mcp/wire.h"
#include "enforce/mcp/files.h"

static const char help[] =
    "Usage: dwbox ps [OPTIONS]\n\n"
    "Shows the MCP servers of a running box: their health, their calls and their held tools.\n\n"
    "      --json            one JSON object for each server\n\n" DW_BOX_HELP;

static void add_text(struct dw_buf *out, const char *text, size_t width)
{
    size_t start = out->len;
    dw_text_escape(out, dw_str_of(text ? text : ""));
    while (!out->failed && out->len < start + width)
        dw_buf_add_char(out, ' ');
}

static void add_row(struct dw_buf *out, const json_t *row, size_t width)
{
    const char *trouble = dw_wire_text(row, "trouble"), *name;
    json_t *reason;
    add_text(out, dw_wire_text(row, "server"), width);
    add_text(out, dw_wire_text(row, "health"), strlen("unhealthy"));
    dw_buf_printf(out, "%11lld%10lld%9lld%8lld\n", dw_wire_number(row, "processes"),
                  dw_wire_number(row, "restarts"), dw_wire_number(row, "calls"),
                  dw_wire_number(row, "failed"));
    if (trouble && *trouble) {
        dw_buf_add_text(out, "  last failure: ");
        add_text(out, trouble, 0);
        dw_buf_add_char(out, '\n');
    }
    json_object_foreach (json_object_get(row, "held"), name, reason) {
        dw_buf_add_text(out, "  held: ");
        add_text(out, name, 0);
        dw_buf_add_text(out, ": ");
        add_text(out, json_string_value(reason), 0);
        dw_buf_add_char(out, '\n');
    }
}

static void add_table(struct dw_buf *out, const json_t *rows)
{
    size_t width = strlen("SERVER");
    for (size_t i = 0; i < json_array_size(rows); i++) {
        size_t len = json_string_length(json_object_get(json_array_get(rows, i), "server"));
        width = len > width ? len : width;
    }
    add_text(out, "SERVER", width + 2);
    dw_buf_add_text(out, "HEALTH     PROCESSES  RESTARTS    CALLS  FAILED\n");
    for (size_t i = 0; i < json_array_size(rows); i++)
        add_row(out, json_array_get(rows, i), width + 2);
}

static void add_lines(struct dw_buf *out, const json_t *rows)
{
    for (size_t i = 0; i < json_array_size(rows); i++) {
        dw_autofree char *line =
            json_dumps(json_array_get(rows, i), JSON_COMPACT | JSON_ENSURE_ASCII);
        out->failed |= !line;
        dw_buf_printf(out, "%s\n", line ? line : "");
    }
}

int dw_command_ps(int argc, char **argv)
{
    static const struct option options[] = { DW_BOX_OPTIONS,
                                             { "json", no_argument, NULL, DW_OPTION_OWN },
                                             { 0 } };
    struct dw_flags flags = { 0 };
    bool as_json = false;
    int status = DW_CARRY_ON;
    for (int option;
         status == DW_CARRY_ON && (option = getopt_long(argc, argv, ":h", options, NULL)) != -1;) {
        as_json |= option == DW_OPTION_OWN;
        if (option != DW_OPTION_OWN)
            status = dw_take_box_option(option, argv, help, &flags);
    }
    if (status != DW_CARRY_ON || (status = dw_limit_operands(argc, argv, 0)) != DW_CARRY_ON)
        return status;
    struct dw_error err;
    dw_autobox struct dw_plan *plan = dw_plan_load(&flags, DW_PLAN_LOCATE, &err);
    if (!plan)
        return dw_refuse(&err);
    json_auto_t *rows = dw_mcp_status_read(plan->box_dir);
    if (!rows) {
        dw_report("error", "this box is not running, or has no MCP servers");
        return 1;
    }
    dw_autobuf struct dw_buf out = { 0 };
    (as_json ? add_lines : add_table)(&out, rows);
    return dw_print(&out, &err) ? 0 : dw_refuse(&err);
}
