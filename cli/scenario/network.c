// Steps on the network, in the gateway's order: the name, the address, then the request.
#include "cli/scenario/stage.h"
#include "config/egress/names.h"
#include "gateway/net/address.h"

// Set aside for documentation, so no rule about a real network matches it.
#define USUAL_ADDRESS "203.0.113.10"

static struct dw_value set_of(struct dw_stage *stage, struct dw_strings texts)
{
    struct dw_value *items = DW_NEW_ARRAY(&stage->scratch, struct dw_value, texts.count);
    for (size_t i = 0; items && i < texts.count; i++)
        items[i] = dw_string(dw_str_of(texts.items[i]));
    return dw_set(items, items ? texts.count : 0);
}

static bool admit(struct dw_stage *stage, struct dw_staged_request *request)
{
    const struct dw_url *url = &stage->step->url;
    const char *text = dw_host_is_address(url->host) ? url->host : stage->step->address;
    // The request points into it until the connection is settled.
    struct dw_address *address = DW_NEW(&stage->scratch, struct dw_address);
    if (!address || !dw_address_parse(text ? text : USUAL_ADDRESS, address))
        return dw_stage_refuse(stage, DW_ACTION_NET_CONNECT);
    struct dw_field fields[] = {
        dw_text_field("host", url->host),
        { DW_STR("port"), dw_long(url->port) },
        dw_text_field("ip", dw_address_text(address)),
        dw_text_field("ip4", address->ip4[0] ? address->ip4 : NULL),
        dw_text_field("ip6", address->ip6[0] ? address->ip6 : NULL),
    };
    request->input = dw_stage_input(stage, fields, 2);
    if (!dw_stage_decide(stage, request, 1))
        return false;
    if (address->class == DW_ADDRESS_BARRED)
        return dw_stage_refuse(stage, DW_ACTION_NET_CONNECT);
    request->input = dw_stage_input(stage, fields, DW_COUNT(fields));
    return dw_stage_decide(stage, request, 1);
}

// The gateway dials only once it has something that it may send.
static void settle(struct dw_stage *stage, const struct dw_staged_request *connection)
{
    if (stage->denied)
        dw_stage_fail(stage, connection);
    else
        dw_stage_respond(stage, connection, NULL, (struct dw_value){ 0 });
}

struct exchange {
    const char *method, *path, *query;
    struct dw_strings refs;
    uint64_t bytes;
    int64_t status;
};

// `connection` is NULL if it has been made already.
static bool exchange(struct dw_stage *stage, const struct dw_staged_request *connection,
                     struct exchange with)
{
    const struct dw_scenario_step *step = stage->step;
    bool websocket = step->verb == DW_VERB_WEBSOCKET;
    struct dw_field fields[] = {
        dw_text_field("host", step->url.host),
        { DW_STR("port"), dw_long(step->url.port) },
        dw_text_field("method", with.method),
        dw_text_field("path", with.path),
        dw_text_field("query", with.query),
        { DW_STR("headers"), set_of(stage, step->headers) },
        { DW_STR("git_refs"), set_of(stage, with.refs) },
        { DW_STR("intercepted"), dw_bool(step->url.tls) },
        { DW_STR("body_bytes"), dw_long((int64_t)with.bytes) },
    };
    struct dw_staged_request request = {
        .action = websocket ? DW_ACTION_WEBSOCKET_CONNECT : DW_ACTION_HTTP_REQUEST,
        .input = dw_stage_input(stage, fields, DW_COUNT(fields) - websocket),
    };
    bool allowed = dw_stage_decide(stage, &request, 1);
    if (connection)
        settle(stage, connection);
    if (!allowed)
        return false;
    int64_t usual = websocket ? 101 : 200;
    dw_stage_respond(stage, &request, "status", dw_long(with.status < 0 ? usual : with.status));
    return true;
}

// Git first asks for the refs, then sends its commits.
static void push(struct dw_stage *stage, const struct dw_staged_request *connection)
{
    const struct dw_scenario_step *step = stage->step;
    struct dw_str repository = dw_str_of(step->url.path);
    repository.len -= dw_str_ends(repository, DW_STR("/"));
    const char *name = step->operands.items[0];
    const char *ref = dw_arena_printf(&stage->scratch, "%s%s",
                                      strncmp(name, "refs/", 5) == 0 ? "" : "refs/heads/", name);
    const char *asks = dw_arena_printf(&stage->scratch, "%.*s/info/refs", DW_STR_ARGS(repository));
    const char *sends =
        dw_arena_printf(&stage->scratch, "%.*s/git-receive-pack", DW_STR_ARGS(repository));
    if (ref && exchange(stage, connection,
                        (struct exchange){ "GET", asks, "service=git-receive-pack", { 0 }, 0, -1 }))
        exchange(stage, NULL,
                 (struct exchange){ "POST", sends, "", { &ref, 1 }, step->bytes, step->status });
}

void dw_play_network(struct dw_stage *stage)
{
    const struct dw_scenario_step *step = stage->step;
    struct dw_staged_request connection = { .action = DW_ACTION_NET_CONNECT };
    if (!admit(stage, &connection))
        return;
    if (step->verb == DW_VERB_CONNECT)
        settle(stage, &connection);
    else if (step->verb == DW_VERB_PUSH)
        push(stage, &connection);
    else
        exchange(stage, &connection,
                 (struct exchange){ step->verb == DW_VERB_REQUEST ? step->method : "GET",
                                    step->url.path,
                                    step->url.query,
                                    { 0 },
                                    step->bytes,
                                    step->status });
}

void dw_play_call(struct dw_stage *stage)
{
    struct dw_field fields[] = {
        dw_text_field("server", stage->step->operands.items[0]),
        dw_text_field("method", "tools/call"),
        dw_text_field("tool", stage->step->operands.items[1]),
    };
    struct dw_staged_request request = { .action = DW_ACTION_MCP_CALL,
                                         .input = dw_stage_input(stage, fields, DW_COUNT(fields)) };
    if (dw_stage_decide(stage, &request, 1))
        dw_stage_respond(stage, &request, NULL, (struct dw_value){ 0 });
}
