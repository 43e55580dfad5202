// A call and its result, held against the tool's accepted definition.
#include "gateway/mcp/broker/call.h"
#include "gateway/mcp/protocol/validate.h"

bool dw_tool_has_hint(const json_t *tool, const char *hint)
{
    return json_is_true(dw_rpc_get(tool, "annotations", hint));
}

bool dw_mcp_call_is_repeatable(const struct dw_mcp_call *call)
{
    static const char *reads[] = {
        "ping",           "server/discover",          "subscriptions/listen", "tools/list",
        "prompts/list",   "resources/templates/list", "resources/list",       "prompts/get",
        "resources/read", "resources/subscribe",      "completion/complete",  "logging/setLevel",
    };
    const json_t *named = call->upstream->server->repeatable;
    if (!call->tool)
        return dw_strings_contain((struct dw_strings){ reads, DW_COUNT(reads) }, call->method);
    if (named)
        return json_object_get(named, dw_rpc_member(call->tool, "name")) != NULL;
    return dw_tool_has_hint(call->tool, "readOnlyHint") ||
           dw_tool_has_hint(call->tool, "idempotentHint");
}

// MCP wants bad arguments reported as the tool's own failure, which a model gets to see.
static void refuse_arguments(struct dw_mcp_call *call, const char *name, const char *fault)
{
    json_auto_t *refusal = dw_rpc_error(DW_RPC_INVALID_PARAMS, false,
                                        "invalid arguments for tool `%s`: %s", name, fault);
    dw_mcp_call_refuse(call, "mcp-arguments", json_incref(refusal));
    if (call->outcome == refusal)
        dw_mcp_call_answer(
            call, dw_rpc_result(json_pack("{s:[{s:s,s:s}],s:b,s:s*}", "content", "type", "text",
                                          "text", dw_rpc_error_text(refusal), "isError", true,
                                          "resultType", call->session->meta ? "complete" : NULL)));
}

bool dw_tool_check_call(struct dw_mcp_call *call)
{
    const struct dw_catalog *catalog = &call->upstream->catalogs[DW_TOOLS];
    const char *server = call->upstream->server->name, *name = dw_rpc_member(call->params, "name");
    const char *held = json_string_value(json_object_get(catalog->held, name));
    dw_rpc_replace(&call->tool, json_incref(json_object_get(catalog->items, name)));
    if (!call->tool) {
        dw_mcp_call_refuse(call, held ? "mcp-held" : "mcp-unknown-tool",
                           held ? dw_rpc_error(DW_RPC_DENIED, false,
                                               "tool `%s` of `%s` is held: %s", name, server, held)
                                : dw_rpc_error(DW_RPC_INVALID_PARAMS, false,
                                               "server `%s` has no tool `%s`", server, name));
        return false;
    }
    json_auto_t *none = json_object();
    const json_t *arguments = json_object_get(call->params, "arguments");
    struct dw_error err;
    if (dw_validate_json(json_object_get(call->tool, "inputSchema"),
                         json_is_object(arguments) ? arguments : none, "arguments", &err))
        return true;
    refuse_arguments(call, name, err.message);
    return false;
}

static void drop_held_tools(const struct dw_catalog *catalog, json_t *page)
{
    for (size_t i = json_array_size(page); i-- > 0;) {
        const json_t *tool = json_array_get(page, i);
        const char *name = dw_rpc_member(tool, "name");
        if (!name || !json_equal(tool, json_object_get(catalog->items, name)))
            json_array_remove(page, i);
    }
}

// A task's handle, or a request for more input, is not the tool's result yet.
static bool is_final(const json_t *result)
{
    const json_t *type = json_object_get(result, "resultType");
    return result && (!type || dw_rpc_is(type, "complete")) &&
           (json_object_get(result, "content") || !json_object_get(result, "task"));
}

void dw_tool_check_outcome(struct dw_mcp_call *call)
{
    const json_t *result = json_object_get(call->outcome, "result");
    const json_t *schema = json_object_get(call->tool, "outputSchema");
    const json_t *structured = json_object_get(result, "structuredContent");
    struct dw_error err = { .message = "it has no structuredContent" };
    if (dw_mcp_call_is(call, "tools/list"))
        drop_held_tools(&call->upstream->catalogs[DW_TOOLS], json_object_get(result, "tools"));
    if (!json_is_object(schema) || !is_final(result) ||
        json_is_true(json_object_get(result, "isError")) ||
        (structured && dw_validate_json(schema, structured, "structuredContent", &err)))
        return;
    dw_rpc_replace(&call->outcome,
                   dw_rpc_error(DW_RPC_INTERNAL_ERROR, false,
                                "tool `%s` ran, but its result does not fit its outputSchema: %s",
                                dw_rpc_member(call->tool, "name"), err.message));
}
