#include "gateway/mcp/broker/settings.h"

static bool read_layer(struct dw_arena *arena, const json_t *table, struct dw_layer *layer)
{
    const json_t *patterns = json_object_get(table, "patterns");
    size_t calls = (size_t)dw_wire_number(table, "calls");
    *layer = (struct dw_layer){
        .kind = (enum dw_layer_kind)dw_wire_number(table, "kind"),
        .table = table,
        .patterns = DW_NEW_ARRAY(arena, regex_t, json_array_size(patterns)),
        .pattern_count = json_array_size(patterns),
        .admitted = DW_NEW_ARRAY(arena, int64_t, calls),
    };
    for (size_t i = 0; !arena->failed && i < layer->pattern_count; i++) {
        const char *pattern = json_string_value(json_array_get(patterns, i));
        if (!pattern || regcomp(&layer->patterns[i], pattern, REG_EXTENDED) != 0)
            return false;
    }
    return !arena->failed;
}

static bool read_server(struct dw_arena *arena, json_t *table, struct dw_server *server)
{
    struct dw_health_settings *health = &server->health;
    json_t *layers = NULL;
    int kind = 0;
    health->probe = health->alert = server->process = -1;
    if (json_unpack(
            table, "{s:s,s:i,s?i,s?b,s:b,s?b,s:i,s:i,s:I,s:I,s:I,s?o,s?o,s?o,s?I,s?o}", "name",
            &server->name, "kind", &kind, "process", &server->process, "joins_hub",
            &server->joins_hub, "restart", &server->restart, "log_results", &server->log_results,
            "replicas", &server->replicas, "retries", &server->retries, "timeout", &server->timeout,
            "start_timeout", &server->start_timeout, "stop_timeout", &server->stop_timeout,
            "repeatable", &server->repeatable, "fallback", &server->fallback, "languages",
            &server->languages, "max_output", &server->max_output, "middleware", &layers) != 0 ||
        json_unpack(table, "{s?{s:I,s:I,s:I,s:i,s?i,s?i}}", "health", "interval", &health->interval,
                    "timeout", &health->timeout, "slow", &health->slow, "failures",
                    &health->failures, "probe", &health->probe, "alert", &health->alert) != 0)
        return false;
    server->kind = (enum dw_server_kind)kind;
    server->layer_count = json_array_size(layers);
    server->layers = DW_NEW_ARRAY(arena, struct dw_layer, server->layer_count);
    for (size_t i = 0; server->layers && i < server->layer_count; i++) {
        if (!read_layer(arena, json_array_get(layers, i), &server->layers[i]))
            return false;
    }
    return !arena->failed;
}

bool dw_settings_read(struct dw_settings *settings, json_t *json)
{
    settings->json = json;
    settings->count = json_array_size(json);
    settings->servers = DW_NEW_ARRAY(&settings->arena, struct dw_server, settings->count);
    for (size_t i = 0; settings->servers && i < settings->count; i++) {
        settings->servers[i].index = (int)i;
        if (!read_server(&settings->arena, json_array_get(json, i), &settings->servers[i]))
            return false;
    }
    return settings->servers && settings->count > 0;
}
