#include "enforce/run/tools.h"

#include <utlist.h>

#include "base/variables.h"

struct use {
    struct use *next;
    uint64_t visit, sibling;
};

struct tool {
    struct dw_host *host;
    const struct dw_process_plan *process;
    struct use *uses;
};

static void on_end(void *context, uint64_t sibling, int status)
{
    struct tool *tool = context;
    struct use *use;
    LL_SEARCH_SCALAR(tool->uses, use, sibling, sibling);
    if (!use)
        return;
    LL_DELETE(tool->uses, use);
    dw_visit_finish(tool->host, use->visit, status);
    free(use);
}

static bool on_visit(void *context, const struct dw_visit *visit, struct dw_error *err)
{
    struct tool *tool = context;
    dw_autofree struct use *use = malloc(sizeof *use);
    if (!use)
        return dw_fail_memory(err);
    struct dw_sibling sibling = {
        .process = tool->process,
        .arguments = visit->arguments,
        .directory = visit->directory,
        .streams = { visit->streams[0], visit->streams[1], visit->streams[2] },
        .on_end = on_end,
        .context = tool,
    };
    *use = (struct use){ tool->uses, visit->id, dw_sibling_start(tool->host, &sibling, err) };
    if (use->sibling == 0)
        return false;
    tool->uses = dw_steal(&use);
    return true;
}

static void on_signal(void *context, uint64_t visit, int signal_number)
{
    const struct tool *tool = context;
    const struct use *use;
    LL_SEARCH_SCALAR(tool->uses, use, visit, visit);
    if (use)
        dw_sibling_signal(tool->host, use->sibling, signal_number);
}

bool dw_tool_service(struct dw_arena *arena, struct dw_host *host,
                     const struct dw_process_plan *process, struct dw_service *service)
{
    struct tool *tool = DW_NEW(arena, struct tool);
    if (!tool)
        return false;
    *tool = (struct tool){ .host = host, .process = process };
    *service = (struct dw_service){
        .command = process->command,
        .search_path = dw_variables_get(process->env, "PATH"),
        .exclusive = true,
        .on_visit = on_visit,
        .on_signal = on_signal,
        .context = tool,
    };
    return true;
}
