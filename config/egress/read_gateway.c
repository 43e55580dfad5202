// The [gateway] table.
#include "config/egress/names.h"
#include "config/egress/reading.h"

enum { IDLE_SECONDS_MAX = 7 * 86400, CONNECTIONS_MAX = 1 << 16 };

// A name in canonical form, after "*." if `wild` allows one. NULL if `text` is something else.
static const char *host_pattern(struct dw_egress_reading *reading, struct dw_str text, bool wild)
{
    struct dw_str star = DW_STR("");
    char host[DW_HOST_MAX + 1];
    if (wild && dw_str_starts(text, DW_STR("*.")))
        (void)dw_str_take(&text, 2, &star);
    if (!dw_host_canonical(text, host))
        return NULL;
    return dw_arena_printf(reading->arena, "%.*s%s", DW_STR_ARGS(star), host);
}

static bool read_mapping(struct dw_egress_reading *reading, const struct dw_toml *node,
                         struct dw_host_mapping *mapping)
{
    if (node->kind == DW_TOML_TABLE)
        return dw_fail_key(reading->err, node, "is a table\nput a name with dots in quotes");
    mapping->name = host_pattern(reading, node->key, true);
    if (!mapping->name || dw_host_is_address(mapping->name))
        return dw_fail_key(reading->err, node, "is not a host name");
    bool several = node->kind == DW_TOML_ARRAY && node->count > 0;
    for (size_t i = 0; i < (several ? node->count : 1); i++) {
        const struct dw_toml *item = several ? node->items[i] : node;
        if (!dw_expect_string(item, reading->err))
            return false;
        const char *address = host_pattern(reading, item->text, false);
        if (!address || !dw_host_is_address(address))
            return dw_fail_value(reading->err, item, "is not an IPv4 or IPv6 address");
        if (!dw_egress_list(reading, &mapping->addresses, address))
            return false;
    }
    return true;
}

static bool read_hosts(struct dw_egress_reading *reading, const struct dw_toml *table)
{
    struct dw_egress_plan *plan = reading->plan;
    const struct dw_toml *hosts = NULL;
    if (!dw_read_table(table, "hosts", &hosts, reading->err))
        return false;
    for (size_t i = 0; i < dw_toml_count(hosts); i++) {
        struct dw_host_mapping *mapping = DW_PUSH(reading->arena, plan->hosts, plan->host_count);
        if (!mapping)
            return dw_fail_memory(reading->err);
        if (!read_mapping(reading, hosts->items[i], mapping))
            return false;
    }
    return true;
}

static bool read_names(struct dw_egress_reading *reading, const struct dw_toml *table,
                       const char *key, bool wild, struct dw_strings *out)
{
    const struct dw_toml *list = NULL;
    if (!dw_read_array(table, key, DW_TOML_STRING, &list, reading->err))
        return false;
    for (size_t i = 0; i < dw_toml_count(list); i++) {
        const char *name = host_pattern(reading, list->items[i]->text, wild);
        if (!name || (!wild && dw_host_is_address(name)))
            return dw_fail_value(reading->err, list->items[i], "is not a bare host name");
        if (!dw_egress_list(reading, out, name))
            return false;
    }
    return true;
}

static const struct dw_route *route_inside(const struct dw_egress_plan *plan,
                                           const struct dw_destination *tunnel)
{
    for (size_t i = 0; i < plan->route_count; i++) {
        for (size_t j = 0; j < plan->routes[i].destination_count; j++) {
            if (dw_destinations_overlap(tunnel, &plan->routes[i].destinations[j]))
                return &plan->routes[i];
        }
    }
    return NULL;
}

static bool read_tunnels(struct dw_egress_reading *reading, const struct dw_toml *table)
{
    struct dw_egress_plan *plan = reading->plan;
    const struct dw_toml *list = NULL;
    if (!dw_read_array(table, "tunnel", DW_TOML_STRING, &list, reading->err))
        return false;
    for (size_t i = 0; i < dw_toml_count(list); i++) {
        const struct dw_toml *node = list->items[i];
        struct dw_destination *tunnel = DW_PUSH(reading->arena, plan->tunnels, plan->tunnel_count);
        if (!tunnel)
            return dw_fail_memory(reading->err);
        if (!dw_read_destination(reading, node, tunnel))
            return false;
        if (tunnel->port == 0 || tunnel->suffix || *tunnel->path)
            return dw_fail_value(reading->err, node, "is not host:port");
        const struct dw_route *route = route_inside(plan, tunnel);
        if (route)
            return dw_fail_value(reading->err, node,
                                 "is a destination of egress.%s\n"
                                 "a tunnel hides its requests, so it cannot carry a credential",
                                 route->name);
    }
    return true;
}

static bool read_host_ports(struct dw_egress_reading *reading, const struct dw_toml *table)
{
    struct dw_egress_plan *plan = reading->plan;
    const struct dw_toml *list = NULL;
    if (!dw_read_array(table, "host_ports", DW_TOML_INTEGER, &list, reading->err))
        return false;
    for (size_t i = 0; i < dw_toml_count(list); i++) {
        if (list->items[i]->integer < 1 || list->items[i]->integer > UINT16_MAX)
            return dw_fail_value(reading->err, list->items[i], "is not a port from 1 to 65535");
        uint16_t *port = DW_PUSH(reading->arena, plan->host_ports, plan->host_port_count);
        if (!port)
            return dw_fail_memory(reading->err);
        *port = (uint16_t)list->items[i]->integer;
    }
    return true;
}

static bool read_ca_file(struct dw_egress_reading *reading, const struct dw_toml *table)
{
    struct dw_egress_plan *plan = reading->plan;
    if (!dw_read_string(table, "ca_file", &plan->ca_file, reading->err))
        return false;
    if (!plan->ca_file)
        return true;
    plan->ca_file = dw_egress_path(reading, plan->ca_file);
    if (!dw_egress_list_file(reading, &plan->trusted_files, plan->ca_file))
        return false;
    if (reading->options->purpose == DW_PLAN_RUN && access(plan->ca_file, R_OK) != 0)
        return dw_fail_value(reading->err, dw_toml_get(table, "ca_file"), "cannot be read: %s: %s",
                             plan->ca_file, strerror(errno));
    return true;
}

static bool read_proxy(struct dw_egress_reading *reading, const struct dw_toml *table)
{
    struct dw_egress_plan *plan = reading->plan;
    const struct dw_toml *node = dw_toml_get(table, "upstream_proxy");
    if (!dw_read_string(table, "upstream_proxy", &plan->proxy, reading->err))
        return false;
    if (!node)
        return true;
    struct dw_str rest = node->text, scheme;
    size_t scheme_len = strlen("http://") + dw_str_starts(rest, DW_STR("https://"));
    if (dw_str_starts(rest, DW_STR("http://")) || dw_str_starts(rest, DW_STR("https://"))) {
        struct dw_authority authority;
        (void)dw_str_take(&rest, scheme_len, &scheme);
        rest.len -= dw_str_ends(rest, DW_STR("/"));
        return (dw_authority_parse(rest, &authority) && authority.port) ||
               dw_egress_fail_unquoted(reading, node, "is not http(s)://host:port",
                                       "for a proxy with a password, keep the whole URL in a "
                                       "secret and write \"env://NAME\"");
    }
    plan->proxy_is_secret = true;
    return dw_read_source(reading, node, &plan->proxy_source) &&
           (plan->sources[plan->proxy_source].kind != DW_SECRET_AWS ||
            dw_fail_value(reading->err, node, "cannot come from aws://"));
}

bool dw_read_gateway(struct dw_egress_reading *reading, const struct dw_toml *table)
{
    struct dw_egress_plan *plan = reading->plan;
    struct dw_error *err = reading->err;
    int64_t idle = plan->idle_seconds, connections = plan->max_connections;
    bool ok = dw_read_keys(table,
                           DW_WORDS("hosts", "ca_file", "tunnel", "host_ports", "upgrade_http",
                                    "upstream_proxy", "upstream_proxy_bypass", "idle_timeout",
                                    "max_connections"),
                           err) &&
              read_hosts(reading, table) && read_ca_file(reading, table) &&
              read_tunnels(reading, table) && read_host_ports(reading, table) &&
              read_names(reading, table, "upgrade_http", false, &plan->upgrade_http) &&
              read_proxy(reading, table) &&
              read_names(reading, table, "upstream_proxy_bypass", true, &plan->proxy_bypass) &&
              dw_read_integer(table, "idle_timeout", 1, IDLE_SECONDS_MAX, &idle, err) &&
              dw_read_integer(table, "max_connections", 1, CONNECTIONS_MAX, &connections, err);
    plan->idle_seconds = (uint32_t)idle;
    plan->max_connections = (uint32_t)connections;
    return ok;
}
