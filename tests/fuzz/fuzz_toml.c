#include "config/reader.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

// Every node must be found again by its key, and must be fit to report an error at.
static void check(const struct dw_toml *node)
{
    if (node->span.start > node->span.end || node->span.end > node->file->text.len)
        abort();
    for (size_t i = 0; i < node->count; i++) {
        const struct dw_toml *item = node->items[i];
        if (node->kind == DW_TOML_TABLE && strlen(item->key.data) == item->key.len &&
            dw_toml_get(node, item->key.data) != item)
            abort();
        check(item);
    }
    struct dw_error err;
    dw_toml_error(&err, node, node->count % 2, "%s\nhint", node->key.data);
    if (strchr(err.message, '\x1b'))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    dw_autoarena struct dw_arena arena = { 0 };
    struct dw_error err;
    const struct dw_toml *root =
        dw_toml_parse(&arena, "f", (struct dw_str){ (const char *)data, size }, &err);
    if (root)
        check(root);
    else if (strncmp(err.message, "f:", 2) != 0)
        abort();
    return 0;
}
