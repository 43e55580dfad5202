#include "engine/judge/judge.h"

static void add_count(struct dw_buf *out, uint64_t count, const char *thing)
{
    if (count > 0)
        dw_buf_printf(out, "%llu %s%s, ", (unsigned long long)count, thing, count == 1 ? "" : "s");
}

// File calls are left out, since how many are hooked depends on the policy.
void dw_tally_print(struct dw_buf *out, const struct dw_tally *tally)
{
    const uint64_t *allowed = tally->allowed;
    add_count(out, allowed[DW_ACTION_SHELL_SPAWN], "program");
    add_count(out, allowed[DW_ACTION_HTTP_REQUEST] + allowed[DW_ACTION_WEBSOCKET_CONNECT],
              "request");
    add_count(out, allowed[DW_ACTION_MCP_CALL], "MCP call");
    if (tally->let_through > 0)
        dw_buf_printf(out, "%llu let through in log-only mode, ",
                      (unsigned long long)tally->let_through);
    if (tally->denied > 0)
        dw_buf_printf(out, "%llu denied", (unsigned long long)tally->denied);
    else
        dw_buf_add_text(out, "nothing denied");
    if (tally->denied + tally->let_through > 0)
        dw_buf_add_text(out, "; see `dwbox why` or `dwbox report`");
}
