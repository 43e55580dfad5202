// dwbox mcp accept: reviews and accepts the tool definitions that have changed.
#include "base/text.h"
#include "cli/dwbox/commands.h"
#include "cli/dwbox/log_box.h"
#include "cli/dwbox/report.h"
#include "config/toml.h"
#include "enforce/mcp/files.h"

static const char help[] =
    "Usage: dwbox mcp accept [OPTIONS] SERVER [TOOL...]\n\n"
    "A tool whose definition changes after it was first seen is held. With no TOOL, this shows\n"
    "what has changed. With some, it accepts their new definitions, also in a running "
    "box.\n\n" DW_BOX_HELP;

static void show_value(struct dw_buf *out, char sign, const char *key, const json_t *value)
{
    dw_autofree char *text = json_dumps(value, JSON_ENCODE_ANY | JSON_SORT_KEYS);
    if (!value)
        return;
    out->failed |= !text;
    dw_buf_printf(out, "  %c ", sign);
    dw_text_escape(out, dw_str_of(key));
    dw_buf_add_text(out, ": ");
    dw_text_escape(out, dw_str_of(text ? text : ""));
    dw_buf_add_char(out, '\n');
}

static void show_changes(struct dw_buf *out, const json_t *accepted, json_t *held)
{
    const char *name, *key;
    json_t *tool, *value;
    json_object_foreach (held, name, tool) {
        json_t *known = json_object_get(accepted, name);
        json_auto_t *both = json_copy(tool);
        json_object_update_missing(both, known);
        dw_text_escape(out, dw_str_of(name));
        dw_buf_add_char(out, '\n');
        json_object_foreach (both, key, value) {
            if (json_equal(json_object_get(known, key), json_object_get(tool, key)))
                continue;
            show_value(out, '-', key, json_object_get(known, key));
            show_value(out, '+', key, json_object_get(tool, key));
        }
    }
    dw_buf_add_text(out, json_object_size(held) ? "To accept a change, add the tool's name.\n"
                                                : "No tool of this server has changed.\n");
}

static bool review(const struct dw_plan *plan, const char *server, struct dw_strings tools,
                   struct dw_error *err)
{
    if (!dw_toml_get(dw_toml_get(plan->config, "mcp"), server) || strchr(server, '/'))
        return dw_fail(err, 0, "the config has no [mcp.%s]", server);
    json_auto_t *accepted = dw_mcp_tools_read(plan->box_dir, server, DW_MCP_ACCEPTED, err);
    json_auto_t *held =
        accepted ? dw_mcp_tools_read(plan->box_dir, server, DW_MCP_HELD, err) : NULL;
    dw_autobuf struct dw_buf out = { 0 };
    if (!held)
        return false;
    if (tools.count == 0) {
        show_changes(&out, accepted, held);
        return dw_print(&out, err);
    }
    for (size_t i = 0; i < tools.count; i++) {
        if (json_object_set(accepted, tools.items[i], json_object_get(held, tools.items[i])) != 0)
            return dw_fail(err, 0, "`%s` has no changed tool `%s`", server, tools.items[i]);
        json_object_del(held, tools.items[i]);
    }
    dw_buf_add_text(&out, "Accepted.\n");
    return dw_mcp_tools_write(plan->box_dir, server, DW_MCP_ACCEPTED, accepted, err) &&
           dw_mcp_tools_write(plan->box_dir, server, DW_MCP_HELD, held, err) && dw_print(&out, err);
}

int dw_command_mcp_accept(int argc, char **argv)
{
    struct dw_flags flags = { 0 };
    int status = dw_parse_box_options(argc, argv, help, argc, &flags);
    if (status != DW_CARRY_ON)
        return status;
    if (optind == argc) {
        dw_report("error", "name a server; see `dwbox mcp accept --help`");
        return DW_EXIT_USAGE;
    }
    struct dw_error err;
    dw_autobox struct dw_plan *plan = dw_plan_load(&flags, DW_PLAN_LOCATE, &err);
    struct dw_strings tools = { (const char **)argv + optind + 1, (size_t)(argc - optind - 1) };
    return plan && review(plan, argv[optind], tools, &err) ? 0 : dw_refuse(&err);
}
