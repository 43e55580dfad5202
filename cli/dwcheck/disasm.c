// `dwcheck disasm`
#include "cli/dwcheck/session.h"
#include "lang/bytecode/program.h"

int dw_dwcheck_disasm(int argc, char **argv)
{
    dw_autosession struct dw_session session = { 0 };
    const struct dw_command_line line = {
        .usage = "disasm [OPTIONS] FILE",
        .summary = "Shows the bytecode that a policy's rules compile to.",
    };
    int status;
    if (!dw_session_arguments(&session, argc, argv, line, DW_SCHEMA_OPTIONAL, &status))
        return status;
    bool has_schema = session.flags.schema || session.flags.box;
    if (has_schema ? !dw_session_lower(&session) : !dw_session_parse(&session))
        return dw_session_fail(&session);

    struct dw_error err;
    struct dw_program *program = dw_program_compile(session.policy, &err);
    if (!program) {
        dw_session_error(&session, err.message);
        return dw_session_fail(&session);
    }
    dw_autobuf struct dw_buf listing = { 0 };
    dw_program_print(&listing, program);
    dw_program_free(program);
    if (listing.failed || !dw_session_wants_json(&session))
        return dw_dwcheck_write(STDOUT_FILENO, &listing, DW_DWCHECK_OK);
    dw_json_print(&session.out, json_pack("{s:o}", "listing", dw_json_text(dw_buf_str(&listing))));
    return dw_session_finish(&session, DW_DWCHECK_OK);
}
