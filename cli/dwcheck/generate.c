// `dwcheck schema generate`. Servers run only in sandboxes, so the work is dwbox's.
#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "base/file.h"
#include "cli/dwcheck/arguments.h"
#include "config/mcp/plan.h"
#include "lang/diag.h"

static bool survey(const char *dwbox, const char *config, int out_fd, struct dw_error *err)
{
    // Under a name of its own it neither waits for a running box nor adds to its history.
    const char *arguments[] = {
        "dwbox", "mcp", "--schema", "--name=mcp-schema", config ? "--config" : NULL, config, NULL
    };
    posix_spawn_file_actions_t actions;
    pid_t pid = 0;
    int status = 0;
    int code = posix_spawn_file_actions_init(&actions) |
               posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0) |
               posix_spawn_file_actions_adddup2(&actions, out_fd, STDOUT_FILENO);
    code = code ? ENOMEM : posix_spawn(&pid, dwbox, &actions, NULL, (char **)arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    if (code != 0)
        return dw_fail(err, code, "start '%s'", dwbox);
    return (waitpid(pid, &status, 0) == pid && status == 0) ||
           dw_fail(err, 0, "the servers' tools could not be listed");
}

int dw_dwcheck_generate(int argc, char **argv)
{
    const char *config = NULL, *output = NULL;
    const struct dw_option options[] = {
        { "config", "FILE", "the box.toml (default: ./box.toml, if it is trusted)", &config, 0 },
        { "output", "FILE", "where to write the schema (default: stdout)", &output, 'o' },
        { 0 },
    };
    struct dw_command_line line = {
        .usage = "schema generate [OPTIONS]",
        .summary =
            "Starts the config's MCP servers in their sandboxes, and writes the schema of their\n"
            "tools. With `dwcheck --tools FILE`, rules on tools can then be checked without them.",
        .options = options,
    };
    int status;
    if (!dw_dwcheck_arguments(argc, argv, &line, &status))
        return status;
    struct dw_error err = { .message = "out of memory" };
    dw_autoarena struct dw_arena arena = { 0 };
    dw_autobuf struct dw_buf schema = { 0 };
    dw_autoclose int draft = memfd_create("schema", MFD_CLOEXEC);
    const char *dwbox = draft >= 0 ? dw_own_program(&arena, "dwbox", &err) : NULL;
    if (!dwbox || !survey(dwbox, config, draft, &err) || lseek(draft, 0, SEEK_SET) != 0 ||
        !dw_fd_read(draft, "the schema", DW_SOURCE_MAX, &schema, &err))
        return dw_dwcheck_error(DW_DWCHECK_FAILED, "%s", err.message);
    dw_autoclose int file =
        output ? open(output, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666) : -1;
    if (output && file < 0)
        return dw_dwcheck_error(DW_DWCHECK_IO, "write '%s': %s", output, strerror(errno));
    return dw_dwcheck_write(output ? file : STDOUT_FILENO, &schema, DW_DWCHECK_OK);
}
