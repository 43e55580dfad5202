// Published ports: [[agent.ingress]] and -p.
#include <arpa/inet.h>

#include "config/plan/loader.h"
#include "config/units.h"

enum { MOST_PORTS = 64 };

// Takes `:PORT`, or a lone port, off the end of `text`.
static bool cut_port(struct dw_str *text, uint16_t *port)
{
    const char *colon = memrchr(text->data, ':', text->len);
    size_t start = colon ? (size_t)(colon - text->data) + 1 : 0;
    struct dw_str digits = { text->data + start, text->len - start };
    text->len = colon ? start - 1 : 0;
    return start != 1 && dw_parse_port(digits, port);
}

// `PORT`, `IPV4:PORT` or `[IPV6]:PORT`.
static bool parse_listener(struct dw_arena *arena, struct dw_str text, struct dw_ingress *out)
{
    if (!cut_port(&text, &out->host_port))
        return false;
    if (text.len == 0)
        text = DW_STR("127.0.0.1");
    bool v6 = dw_str_starts(text, DW_STR("[")) && dw_str_ends(text, DW_STR("]"));
    out->address = dw_arena_copy(arena, v6 ? (struct dw_str){ text.data + 1, text.len - 2 } : text);
    struct in6_addr ignored;
    return out->address && inet_pton(v6 ? AF_INET6 : AF_INET, out->address, &ignored) == 1;
}

static bool add(struct dw_loader *loader, struct dw_origin origin, struct dw_ingress port)
{
    struct dw_process_plan *agent = &loader->plan->agent;
    if (agent->ingress_count == MOST_PORTS)
        return dw_load_fail(loader, origin, NULL, "at most %d ports can be published", MOST_PORTS);
    for (size_t i = 0; i < agent->ingress_count; i++) {
        if (agent->ingress[i].host_port == port.host_port &&
            strcmp(agent->ingress[i].address, port.address) == 0)
            return dw_load_fail(loader, origin, NULL, "port %u is published twice", port.host_port);
    }
    struct dw_ingress *slot = DW_PUSH(loader->arena, agent->ingress, agent->ingress_count);
    if (!slot)
        return dw_fail_memory(loader->err);
    *slot = port;
    return true;
}

static bool load_table(struct dw_loader *loader, const struct dw_toml *table)
{
    const char *listen = "";
    int64_t box_port = 0;
    if (!dw_read_keys(table, DW_WORDS("listen", "workload_port"), loader->err) ||
        !dw_require_key(table, "listen", loader->err) ||
        !dw_read_string(table, "listen", &listen, loader->err) ||
        !dw_read_integer(table, "workload_port", 1, UINT16_MAX, &box_port, loader->err))
        return false;
    struct dw_origin origin = DW_AT(dw_toml_get(table, "listen"));
    struct dw_ingress port = { 0 };
    if (!parse_listener(loader->arena, dw_str_of(listen), &port))
        return dw_load_fail(loader, origin, "write it as \"127.0.0.1:8080\" or \"[::1]:8080\"",
                            "expected a numeric address and a port");
    port.box_port = box_port ? (uint16_t)box_port : port.host_port;
    return add(loader, origin, port);
}

static bool load_flag(struct dw_loader *loader, const char *flag)
{
    struct dw_str host = dw_str_of(flag);
    struct dw_ingress port = { 0 };
    if (!cut_port(&host, &port.box_port) ||
        !parse_listener(loader->arena, host.len ? host : dw_str_of(flag), &port))
        return dw_load_fail(loader, DW_FROM("-p"), "write it as 8080, 8080:80 or 0.0.0.0:8080:80",
                            "'%s' is not [[ADDRESS:]HOST_PORT:]BOX_PORT", flag);
    return add(loader, DW_FROM("-p"), port);
}

bool dw_load_ingress(struct dw_loader *loader, const struct dw_toml *agent)
{
    const struct dw_toml *tables = NULL;
    if (!dw_read_array(agent, "ingress", DW_TOML_TABLE, &tables, loader->err))
        return false;
    for (size_t i = 0; i < dw_toml_count(tables); i++) {
        if (!load_table(loader, tables->items[i]))
            return false;
    }
    for (size_t i = 0; i < loader->flags->published.count; i++) {
        if (!load_flag(loader, loader->flags->published.items[i]))
            return false;
    }
    return true;
}
