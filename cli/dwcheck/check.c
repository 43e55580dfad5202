// `dwcheck FILE…`: checks each policy as a box would load it.
#include <limits.h>

#include "cli/dwcheck/arguments.h"
#include "lang/policy.h"
#include "lang/print/findings.h"

int dw_dwcheck_check(int argc, char **argv)
{
    const char *format_name = NULL;
    const struct dw_option options[] = {
        { "format", "human|json|sarif|github", "how to print findings", &format_name, 0 },
        { 0 },
    };
    struct dw_command_line line = {
        .usage = "[check] [OPTIONS] FILE...",
        .summary = "Validates each policy against the Box vocabulary.",
        .options = options,
        .fewest_operands = 1,
        .most_operands = INT_MAX,
    };
    int status = DW_DWCHECK_OK;
    enum dw_findings_format format = DW_FINDINGS_HUMAN;
    if (!dw_dwcheck_arguments(argc, argv, &line, &status))
        return status;
    if (format_name && !dw_findings_format_parse(format_name, &format))
        return DW_DWCHECK_FAILED;

    dw_autodiags struct dw_diags diags = { 0 };
    for (int i = 0; i < line.operand_count; i++) {
        dw_autoarena struct dw_arena arena = { 0 };
        const struct dw_source *source = dw_source_read(&arena, line.operands[i], &diags);
        dw_autopolicy struct dw_policy *policy =
            source ? dw_policy_load_box(&source, 1, &diags) : NULL;
        if (!source)
            status = DW_DWCHECK_IO;
        else if (!policy && status == DW_DWCHECK_OK)
            status = DW_DWCHECK_FAILED;
    }

    dw_autobuf struct dw_buf out = { 0 };
    dw_findings_print(&out, &diags, format);
    return dw_dwcheck_write(format == DW_FINDINGS_HUMAN ? STDERR_FILENO : STDOUT_FILENO, &out,
                            status);
}
