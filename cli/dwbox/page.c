// dwbox report: the log as one self-contained HTML page.
#include "cli/dwbox/page.h"

#include <fcntl.h>

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "cli/dwbox/commands.h"
#include "cli/dwbox/log_box.h"
#include "cli/dwbox/log_options.h"
#include "cli/dwbox/report.h"

static const char help[] =
    "Usage: dwbox report [OPTIONS]\n\n"
    "Writes the log as one self-contained HTML page, and prints its path: each denial with the\n"
    "event behind it, the hosts and files that were touched, and a timeline by process.\n\n"
    "  -o, --output FILE     where to write it, or - for stdout; by default beside the history\n"
    "      --since WHEN      an age such as 10m, a date, or 2030-01-31T09:00:00Z\n\n" DW_BOX_HELP;

struct request {
    struct dw_flags box;
    const char *output;
    int64_t since;
};

static int parse_options(int argc, char **argv, struct request *request)
{
    enum { SINCE = DW_OPTION_OWN };
    static const struct option known[] = {
        DW_BOX_OPTIONS,
        { "output", required_argument, NULL, 'o' },
        { "since", required_argument, NULL, SINCE },
        { 0 },
    };
    for (int option; (option = getopt_long(argc, argv, ":ho:", known, NULL)) != -1;) {
        int status = DW_CARRY_ON;
        if (option == 'o')
            request->output = optarg;
        else if (option == SINCE)
            status = dw_take_moment(&request->since);
        else
            status = dw_take_box_option(option, argv, help, &request->box);
        if (status != DW_CARRY_ON)
            return status;
    }
    return dw_limit_operands(argc, argv, 0);
}

// The file may be in the workspace, where the box can have put a link in its place.
static bool save(const char *path, const struct dw_buf *html, struct dw_error *err)
{
    dw_autoclose int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (fd < 0 && errno == ELOOP)
        return dw_fail(err, 0, "'%s' is a symbolic link, which a box may have made", path);
    if (fd < 0 || !dw_fd_write(fd, dw_buf_str(html)) || close(dw_steal_fd(&fd)) != 0)
        return dw_fail(err, errno, "write '%s'", path);
    dw_autobuf struct dw_buf line = { 0 };
    dw_text_escape(&line, dw_str_of(path));
    dw_buf_add_char(&line, '\n');
    return dw_print(&line, err);
}

static bool report(const struct dw_plan *plan, struct dw_store *store, struct dw_page *page,
                   const struct request *request, struct dw_error *err)
{
    const char *path = request->output;
    if (!path)
        path = dw_arena_printf(&page->arena, "%s/private/report.html", plan->box_dir);
    page->title = strcmp(plan->name, "default") != 0 || !plan->agent.workspace
                      ? plan->name
                      : dw_path_name(plan->agent.workspace);
    if (!path)
        return dw_fail_memory(err);
    if (!dw_page_gather(page, store, request->since, err))
        return false;
    dw_autobuf struct dw_buf html = { 0 };
    dw_page_write(&html, page);
    if (html.failed)
        return dw_fail_memory(err);
    return strcmp(path, "-") == 0 ? dw_print(&html, err) : save(path, &html, err);
}

int dw_command_report(int argc, char **argv)
{
    struct request request = { .since = INT64_MIN };
    int status = parse_options(argc, argv, &request);
    if (status != DW_CARRY_ON)
        return status;
    struct dw_error err;
    dw_autobox struct dw_plan *plan = dw_plan_load(&request.box, DW_PLAN_LOCATE, &err);
    struct dw_store *store = plan ? dw_store_open(plan->box_dir, DW_STORE_READ, &err) : NULL;
    struct dw_page page = { 0 };
    bool ok = store && report(plan, store, &page, &request, &err);
    dw_page_free(&page);
    dw_store_close(store);
    return ok ? 0 : dw_refuse(&err);
}
