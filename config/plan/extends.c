// `extends`, for a whole file and for a sandbox's table. It is resolved in the tree, so no other
// step knows of it.
#include "config/plan/loader.h"

enum { DEPTH_MAX = 8, FILES_MAX = 32, NODES_MAX = 200000 };

// The files or tables that are being extended, innermost first.
struct chain {
    const char *name;
    const struct chain *heir;
};

static bool check_chain(struct dw_loader *loader, const struct dw_toml *node,
                        const struct chain *link)
{
    size_t depth = 0;
    for (const struct chain *heir = link->heir; heir; heir = heir->heir) {
        if (strcmp(heir->name, link->name) == 0)
            return dw_fail_value(loader->err, node, "'%s' extends itself", link->name);
        depth++;
    }
    return depth <= DEPTH_MAX ||
           dw_fail_value(loader->err, node, "this is more than %d deep", DEPTH_MAX);
}

static bool adds_up(const struct dw_toml *node)
{
    return node->kind == DW_TOML_ARRAY && dw_str_is(node->parent->key, "filesystem");
}

// Gives `table` what it lacks of `node`. Tables are rebuilt, as the heir may be merged into again.
static bool inherit(struct dw_loader *loader, struct dw_toml *table, const struct dw_toml *node)
{
    bool open = node->kind == DW_TOML_TABLE || adds_up(node);
    // Many tools that extend one large table would multiply it.
    loader->inherited += 1 + (adds_up(node) ? node->count : 0);
    if (loader->inherited > NODES_MAX)
        return dw_fail_key(loader->err, table, "more than %d values are inherited in all",
                           NODES_MAX);
    if (strlen(node->key.data) != node->key.len)
        return dw_fail_key(loader->err, node, "the key holds a NUL character");
    if (!dw_toml_get(table, node->key.data) &&
        !(open ? dw_toml_adopt_empty : dw_toml_adopt)(loader->arena, table, node))
        return dw_fail_memory(loader->err);
    struct dw_toml *own = dw_toml_get(table, node->key.data);
    for (size_t i = 0; open && own->kind == node->kind && i < node->count; i++) {
        if (adds_up(node) ? !dw_toml_adopt(loader->arena, own, node->items[i])
                          : !inherit(loader, own, node->items[i]))
            return loader->arena->failed ? dw_fail_memory(loader->err) : false;
    }
    return true;
}

static bool inherit_all(struct dw_loader *loader, struct dw_toml *table, const struct dw_toml *from)
{
    for (size_t i = 0; i < dw_toml_count(from); i++) {
        if (!inherit(loader, table, from->items[i]))
            return false;
    }
    return true;
}

static bool extend_file(struct dw_loader *loader, struct dw_toml *root, const struct chain *file);

static bool inherit_file(struct dw_loader *loader, struct dw_toml *root, const struct dw_toml *name,
                         const struct chain *heir)
{
    const char *folder = dw_path_folder(loader->arena, heir->name);
    struct dw_host_path place;
    if (!folder)
        return dw_fail_memory(loader->err);
    if (!dw_expect_string(name, loader->err) ||
        !dw_place_find(loader, DW_AT(name), folder, name->text.data, &place))
        return false;
    if (place.missing)
        return dw_fail_value(loader->err, name, "'%s': %s", place.path, strerror(place.missing));
    if (loader->plan->config_files.count == FILES_MAX)
        return dw_fail_value(loader->err, name, "a config can be made of at most %d files",
                             FILES_MAX);
    struct chain link = { place.path, heir };
    if (!check_chain(loader, name, &link))
        return false;
    dw_buf_printf(&loader->config_text, "%c%s%c", '\0', place.path, '\0');
    struct dw_toml *base = dw_load_other_config(loader, &place, &loader->config_text);
    return base && extend_file(loader, base, &link) && inherit_all(loader, root, base);
}

static bool extend_file(struct dw_loader *loader, struct dw_toml *root, const struct chain *file)
{
    const struct dw_toml *names = dw_toml_remove(root, "extends");
    if (names && names->kind != DW_TOML_ARRAY)
        return inherit_file(loader, root, names, file);
    // What is there already wins, so the last file goes first.
    for (size_t i = dw_toml_count(names); names && i-- > 0;) {
        if (!inherit_file(loader, root, names->items[i], file))
            return false;
    }
    return true;
}

bool dw_extend_file(struct dw_loader *loader, struct dw_toml *root, const char *path)
{
    return extend_file(loader, root, &(struct chain){ path, NULL });
}

// The agent's default grant is in no table, so it is written out for the heir.
static bool inherit_workspace(struct dw_loader *loader, struct dw_toml *table,
                              const struct dw_toml *agent)
{
    const char *workspace = dw_default_workspace(loader);
    struct dw_toml *root =
        dw_toml_parse(loader->arena, "the agent's default grant",
                      DW_STR("filesystem = { read = ['.'], write = ['.'] }"), loader->err);
    if (!root || !dw_read_string(agent, "workspace", &workspace, loader->err))
        return false;
    const struct dw_toml *lists = root->items[0];
    for (size_t i = 0; i < lists->count; i++)
        lists->items[i]->items[0]->text = dw_str_of(workspace);
    return inherit(loader, table, lists);
}

// "agent", "tool.<n>" or "mcp.<n>"
static struct dw_toml *find_table(const struct dw_loader *loader, const char *name)
{
    if (strncmp(name, "tool.", 5) == 0)
        return dw_toml_get(dw_toml_get(loader->root, "tool"), name + 5);
    if (strncmp(name, "mcp.", 4) == 0)
        return dw_toml_get(dw_toml_get(loader->root, "mcp"), name + 4);
    return strcmp(name, "agent") == 0 ? dw_toml_get(loader->root, name) : NULL;
}

static bool extend_table(struct dw_loader *loader, struct dw_toml *table, const struct chain *heir)
{
    const struct dw_toml *name = dw_toml_remove(table, "extends");
    if (!name)
        return true;
    if (!dw_expect_string(name, loader->err))
        return false;
    struct chain link = { name->text.data, heir };
    bool of_agent = strcmp(link.name, "agent") == 0;
    struct dw_toml *base = find_table(loader, link.name);
    if (!base && !of_agent)
        return dw_fail_value(
            loader->err, name,
            "there is no such table\nname \"agent\", \"tool.NAME\" or \"mcp.NAME\"");
    if (!check_chain(loader, name, &link) || (base && !dw_expect_table(base, loader->err)) ||
        (!of_agent && !extend_table(loader, base, &link)))
        return false;
    if (base && base->parent == table->parent)
        return inherit_all(loader, table, base);
    for (const char *const *key = DW_WORDS("workspace", "env", "filesystem", "network"); *key;
         key++) {
        const struct dw_toml *node = dw_toml_get(base, *key);
        if (node && !inherit(loader, table, node))
            return false;
    }
    return !of_agent || !loader->grants_workspace || inherit_workspace(loader, table, base);
}

bool dw_extend_tables(struct dw_loader *loader)
{
    for (const char *const *kind = DW_WORDS("tool", "mcp"); *kind; kind++) {
        const struct dw_toml *tables = NULL;
        if (!dw_read_table(loader->root, *kind, &tables, loader->err))
            return false;
        for (size_t i = 0; i < dw_toml_count(tables); i++) {
            struct dw_toml *table = tables->items[i];
            struct chain link = { dw_arena_printf(loader->arena, "%s.%s", *kind, table->key.data),
                                  NULL };
            if (!link.name)
                return dw_fail_memory(loader->err);
            if (!extend_table(loader, table, &link))
                return false;
        }
    }
    return true;
}
