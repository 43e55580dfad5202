// The built-in server whose one tool runs a script in a fresh sandbox.
#include <utlist.h>

#include "gateway/mcp/broker/session.h"

static json_t *describe_tool(const struct dw_server *server)
{
    json_t *languages = json_array();
    DW_EACH_MEMBER (at, server->languages)
        json_array_append_new(languages, json_string(json_object_iter_key(at)));
    json_t *input =
        json_pack("{s:s,s:{s:{s:s,s:o},s:{s:s}},s:[s,s],s:b}", "type", "object", "properties",
                  "language", "type", "string", "enum", languages, "code", "type", "string",
                  "required", "language", "code", "additionalProperties", false);
    json_t *output = json_pack("{s:s,s:{s:{s:s},s:{s:s},s:{s:s},s:{s:s}},s:[s,s,s,s]}", "type",
                               "object", "properties", "stdout", "type", "string", "stderr", "type",
                               "string", "status", "type", "integer", "truncated", "type",
                               "boolean", "required", "stdout", "stderr", "status", "truncated");
    return json_pack("{s:s,s:s,s:o,s:o}", "name", "run_code", "description",
                     "Runs a script in a fresh sandbox, and returns its stdout, its stderr and its "
                     "exit status, which is 124 if it ran out of time.",
                     "inputSchema", input, "outputSchema", output);
}

// Returns the outcome if it could not start.
static json_t *start_script(struct dw_errand *errand, const json_t *arguments)
{
    struct dw_upstream *upstream = errand->replica->upstream;
    const char *language = dw_rpc_member(arguments, "language");
    const json_t *code = json_object_get(arguments, "code");
    const json_t *process = json_object_get(upstream->server->languages, language ? language : "");
    struct dw_error err = { .message = "there is no such language" };
    if (process)
        errand->job = dw_child_start(upstream->session->broker, (int)json_integer_value(process),
                                     NULL, &upstream->session->task, &err);
    if (!errand->job)
        return dw_rpc_error(DW_RPC_INTERNAL_ERROR, false, "the script could not start: %s",
                            err.message);
    dw_buf_add(&errand->job->input.queue.buf, json_string_value(code), json_string_length(code));
    return NULL;
}

void dw_run_code_begin(struct dw_errand *errand, const char *method, json_t *params)
{
    json_t *outcome;
    if (strcmp(method, "tools/call") == 0)
        outcome = start_script(errand, json_object_get(params, "arguments"));
    else if (strcmp(method, "tools/list") == 0)
        outcome = dw_rpc_result(
            json_pack("{s:[o]}", "tools", describe_tool(errand->replica->upstream->server)));
    else if (strcmp(method, "initialize") == 0)
        outcome = dw_rpc_result(json_pack("{s:{s:{}}}", "capabilities", "tools"));
    else
        outcome = dw_rpc_error(DW_RPC_NO_METHOD, false, "there is no method `%s`", method);
    if (!errand->job)
        dw_errand_settle(errand, outcome);
}

static json_t *kept_text(const struct dw_port *port, size_t limit, bool *truncated)
{
    struct dw_str text = dw_queue_peek(&port->queue);
    *truncated |= text.len > limit;
    return dw_rpc_string((struct dw_str){ text.data, text.len > limit ? limit : text.len });
}

static json_t *describe_end(const struct dw_errand *errand, size_t limit)
{
    bool truncated = false;
    int status = errand->overdue ? 124 : errand->job->status;
    json_t *out = kept_text(&errand->job->output, limit, &truncated);
    json_t *errors = kept_text(&errand->job->errors, limit, &truncated);
    json_t *structured = json_pack("{s:o,s:o,s:i,s:b}", "stdout", out, "stderr", errors, "status",
                                   status, "truncated", truncated);
    dw_autobuf struct dw_buf text = { 0 };
    dw_rpc_print(&text, structured);
    return dw_rpc_result(json_pack("{s:[{s:s,s:s}],s:o,s:b}", "content", "type", "text", "text",
                                   dw_buf_text(&text), "structuredContent", structured, "isError",
                                   status != 0));
}

bool dw_run_code_advance(struct dw_replica *replica)
{
    const struct dw_server *server = replica->upstream->server;
    struct dw_errand *errand;
    DL_FOREACH (replica->errands, errand) {
        if (dw_child_run(errand->job, (size_t)server->max_output)) {
            dw_errand_settle(errand, describe_end(errand, (size_t)server->max_output));
            return true;
        }
        if (!errand->overdue &&
            dw_mcp_session_due(replica->upstream->session, errand->sent_at + server->timeout)) {
            errand->overdue = true;
            dw_child_signal(errand->job, SIGKILL);
        }
    }
    return false;
}
