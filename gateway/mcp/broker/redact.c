// Replaces the matches of a layer's patterns in every string of a value.
#include "gateway/mcp/broker/call.h"

// Leaves `out` empty, and returns false, if nothing matches.
static bool replace_matches(const regex_t *pattern, struct dw_str text, const char *replacement,
                            struct dw_buf *out)
{
    size_t kept = 0;
    for (size_t from = 0; from < text.len;) {
        regmatch_t match = { (regoff_t)from, (regoff_t)text.len };
        int code = regexec(pattern, text.data, 1, &match, REG_STARTEND);
        out->failed |= code != 0 && code != REG_NOMATCH;
        if (code != 0)
            break;
        from = (size_t)match.rm_eo + (match.rm_eo == match.rm_so);
        if (match.rm_eo == match.rm_so)
            continue;
        dw_buf_add(out, text.data + kept, (size_t)match.rm_so - kept);
        dw_buf_add_text(out, replacement);
        kept = from;
    }
    if (kept > 0)
        dw_buf_add(out, text.data + kept, text.len - kept);
    return kept > 0 || out->failed;
}

static json_t *redact_string(const struct dw_layer *layer, json_t *string)
{
    json_incref(string);
    for (size_t i = 0; string && i < layer->pattern_count; i++) {
        dw_autobuf struct dw_buf text = { 0 };
        if (replace_matches(
                &layer->patterns[i],
                (struct dw_str){ json_string_value(string), json_string_length(string) },
                dw_wire_text(layer->table, "replacement"), &text))
            dw_rpc_replace(&string, text.failed ? NULL : dw_rpc_string(dw_buf_str(&text)));
    }
    return string;
}

json_t *dw_layer_redact(const struct dw_layer *layer, json_t *json)
{
    if (json_is_string(json))
        return redact_string(layer, json);
    if (!json_is_array(json) && !json_is_object(json))
        return json_incref(json);
    json_auto_t *copy = json_is_array(json) ? json_array() : json_object();
    for (size_t i = 0; i < json_array_size(json); i++) {
        if (json_array_append_new(copy, dw_layer_redact(layer, json_array_get(json, i))) != 0)
            return NULL;
    }
    DW_EACH_MEMBER (at, json) {
        if (json_object_set_new(copy, json_object_iter_key(at),
                                dw_layer_redact(layer, json_object_iter_value(at))) != 0)
            return NULL;
    }
    return json_incref(copy);
}

json_t *dw_middleware_redact(const struct dw_server *server, json_t *json)
{
    json_incref(json);
    for (size_t i = server->layer_count; i-- > 0;) {
        if (server->layers[i].kind == DW_LAYER_REDACT)
            dw_rpc_replace(&json, dw_layer_redact(&server->layers[i], json));
    }
    return json;
}
