// Results of read-only tools. An entry keeps the parameters that were sent, for the next verdict.
#include "gateway/mcp/broker/call.h"

enum { ENTRY_BYTES_MAX = 256 << 10 };

void dw_cache_clear(struct dw_upstream *upstream)
{
    dw_rpc_replace(&upstream->cache, NULL);
    upstream->cache_clearings++;
}

void dw_cache_look_up(struct dw_mcp_call *call)
{
    json_auto_t *identity = json_copy(call->params);
    json_object_del(identity, "_meta");
    if (!dw_mcp_call_is(call, "tools/call") || call->size > ENTRY_BYTES_MAX ||
        json_object_get(identity, "task"))
        return;
    dw_autofree char *key = json_dumps(identity, JSON_COMPACT | JSON_SORT_KEYS);
    const json_t *entry = key ? json_object_get(call->upstream->cache, key) : NULL;
    call->from_cache = dw_wire_number(entry, "until") > dw_broker_now(call->session->broker);
    if (call->from_cache) {
        dw_rpc_replace(&call->params, json_incref(json_object_get(entry, "params")));
        call->outcome = json_incref(json_object_get(entry, "outcome"));
    } else {
        call->cache_key = json_string(key);
        call->cache_clearings = call->upstream->cache_clearings;
    }
}

void dw_cache_store(struct dw_mcp_call *call, const struct dw_layer *layer)
{
    struct dw_upstream *upstream = call->upstream;
    const json_t *result = json_object_get(call->outcome, "result");
    const char *key = json_string_value(call->cache_key);
    if (!key || call->cache_clearings != upstream->cache_clearings ||
        !dw_tool_has_hint(call->tool, "readOnlyHint") || !json_object_get(result, "content") ||
        json_is_true(json_object_get(result, "isError")) ||
        json_dumpb(result, NULL, 0, JSON_COMPACT) > ENTRY_BYTES_MAX)
        return;
    if (!upstream->cache)
        upstream->cache = json_object();
    json_object_del(upstream->cache, key);
    if (json_object_size(upstream->cache) >= (size_t)dw_wire_number(layer->table, "entries"))
        json_object_del(upstream->cache, json_object_iter_key(json_object_iter(upstream->cache)));
    json_int_t until = dw_broker_now(call->session->broker) + dw_wire_number(layer->table, "ttl");
    json_object_set_new(upstream->cache, key,
                        json_pack("{s:I,s:O,s:O}", "until", until, "params", call->params,
                                  "outcome", call->outcome));
}
