// Servers over streamable HTTP. Each is a relay in a sandbox, and so a client of the gateway.
#include <limits.h>

#include "config/egress/names.h"
#include "config/mcp/reading.h"

// Leaves in `destination` the URL's host, port and path, as a route spells them.
static bool read_url(const struct dw_toml *table, struct dw_buf *destination, struct dw_error *err)
{
    const struct dw_toml *node = dw_toml_get(table, "url");
    if (!dw_require_key(table, "url", err) || !dw_expect_string(node, err))
        return false;
    const char *url = node->text.data;
    bool secure = dw_str_starts(node->text, DW_STR("https://"));
    bool sound = secure || dw_str_starts(node->text, DW_STR("http://"));
    for (const char *at = url; *at; at++)
        sound &= *at > ' ' && *at < '\x7f' && !strchr("\"\\#*", *at);
    const char *rest = sound ? url + strlen("http://") + secure : "";
    struct dw_str host = { rest, strcspn(rest, "/?") };
    struct dw_str path = { rest + host.len, strcspn(rest + host.len, "?") };
    struct dw_authority authority;
    if (!sound || !dw_authority_parse(host, &authority))
        return dw_fail_value(err, node, "is not http(s)://host[:port][/path]");
    path.len -= dw_str_ends(path, DW_STR("/"));
    dw_buf_add(destination, rest, host.len + path.len);
    return true;
}

bool dw_mcp_add_relay(struct dw_mcp_reading *reading, const struct dw_toml *table,
                      const struct dw_toml *holder, const char *sandbox, json_t *settings)
{
    dw_autobuf struct dw_buf destination = { 0 };
    if (!read_url(holder, &destination, reading->err))
        return false;
    const char *url = dw_toml_get(holder, "url")->text.data;
    const char *relay = dw_own_program(reading->loader->arena, "dwbox-relay", reading->err);
    if (!relay)
        return false;
    const struct dw_mcp_process *process =
        holder == table
            ? dw_mcp_add_process(reading, table, sandbox, DW_WORDS(relay, url), settings, "process")
            : dw_mcp_add_process(reading, table, sandbox, DW_WORDS(relay, "--probe", url), settings,
                                 "probe");
    const struct dw_toml *secret = dw_toml_get(table, "secret");
    return process &&
           (!secret || process->plan.contain_egress ||
            dw_fail_key(reading->err, secret,
                        "only the gateway adds it, which `contain_egress = false` skips"));
}

const char *dw_own_program(struct dw_arena *arena, const char *name, struct dw_error *err)
{
    char own[PATH_MAX];
    ssize_t len = readlink("/proc/self/exe", own, sizeof own);
    const char *slash = len > 0 ? memrchr(own, '/', (size_t)len) : NULL;
    const char *path =
        slash ? dw_arena_printf(arena, "%.*s/%s", (int)(slash - own), own, name) : NULL;
    if (!path)
        dw_error_set(err, errno, "find %s", name);
    return path;
}

static bool adopt_all(struct dw_loader *loader, struct dw_toml *to, const struct dw_toml *from)
{
    for (size_t i = 0; i < dw_toml_count(from); i++) {
        const struct dw_toml *item = from->items[i];
        if (dw_toml_get(to, item->key.data))
            return dw_fail_key(loader->err, item, "an MCP server's `secret` sets this by itself");
        if (!dw_toml_adopt(loader->arena, to, item))
            return dw_fail_memory(loader->err);
    }
    return true;
}

// The relay needs no placeholder: the route is for its sandbox alone.
static bool write_route(struct dw_loader *loader, const struct dw_toml *server, struct dw_buf *text)
{
    const struct dw_toml *secret = NULL;
    const char *name = server->key.data, *ref = "";
    dw_autobuf struct dw_buf destination = { 0 };
    if (!dw_load_check_name(loader, DW_AT(server), name) ||
        !dw_read_table(server, "secret", &secret, loader->err) ||
        !dw_read_string(secret, "ref", &ref, loader->err) ||
        !read_url(server, &destination, loader->err))
        return false;
    dw_buf_printf(text, "[egress.\"mcp.%s\"]\ndestinations = [\"%s\"]\nsecret.for = [\"mcp.%s\"]\n",
                  name, dw_buf_text(&destination), name);
    if (!dw_str_starts(dw_str_of(ref), DW_STR("aws://")))
        dw_buf_add_text(text, "secret.inject = \"always\"\n");
    return true;
}

static bool has_route(const struct dw_toml *server)
{
    return dw_toml_get(server, "secret") && dw_toml_get(server, "url");
}

const struct dw_toml *dw_load_mcp_routes(struct dw_loader *loader)
{
    const struct dw_toml *servers = dw_toml_get(loader->root, "mcp"), *own = NULL;
    dw_autobuf struct dw_buf text = { 0 };
    for (size_t i = 0; i < dw_toml_count(servers); i++) {
        if (has_route(servers->items[i]) && !write_route(loader, servers->items[i], &text))
            return NULL;
    }
    if (text.len == 0 && !text.failed)
        return loader->root;
    struct dw_toml *root = dw_toml_parse(loader->arena, "[mcp]", dw_buf_str(&text), loader->err);
    struct dw_toml *routes = dw_toml_get(root, "egress");
    bool ok = root && (!text.failed || dw_fail_memory(loader->err));
    for (size_t i = 0, route = 0; ok && i < servers->count; i++) {
        if (has_route(servers->items[i]))
            ok = adopt_all(loader, dw_toml_get(routes->items[route++], "secret"),
                           dw_toml_get(servers->items[i], "secret"));
    }
    ok = ok && dw_read_table(loader->root, "egress", &own, loader->err) &&
         adopt_all(loader, routes, own);
    for (size_t i = 0; ok && i < loader->root->count; i++) {
        const struct dw_toml *item = loader->root->items[i];
        ok = item == own || dw_toml_adopt(loader->arena, root, item) || dw_fail_memory(loader->err);
    }
    return ok ? root : NULL;
}
