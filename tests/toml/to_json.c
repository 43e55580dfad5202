// Prints a TOML file in the tagged JSON of toml-test, or exits with 1 if it is refused.
#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>

#include "base/file.h"
#include "config/toml.h"

static json_t *tagged(const char *type, json_t *value)
{
    return json_pack("{s:s, s:o}", "type", type, "value", value);
}

static json_t *convert(const struct dw_toml *node)
{
    static const char *const text_types[] = {
        [DW_TOML_STRING] = "string",
        [DW_TOML_DATETIME] = "datetime",
        [DW_TOML_LOCAL_DATETIME] = "datetime-local",
        [DW_TOML_LOCAL_DATE] = "date-local",
        [DW_TOML_LOCAL_TIME] = "time-local",
    };
    json_t *result;
    switch (node->kind) {
    case DW_TOML_TABLE:
        result = json_object();
        for (size_t i = 0; i < node->count; i++) {
            struct dw_str key = node->items[i]->key;
            json_object_setn_new(result, key.data, key.len, convert(node->items[i]));
        }
        return result;
    case DW_TOML_ARRAY:
        result = json_array();
        for (size_t i = 0; i < node->count; i++)
            json_array_append_new(result, convert(node->items[i]));
        return result;
    case DW_TOML_INTEGER:
        return tagged("integer", json_sprintf("%" PRId64, node->integer));
    case DW_TOML_FLOAT:
        return tagged("float", json_sprintf("%.17g", node->real));
    case DW_TOML_BOOL:
        return tagged("bool", json_string(node->truth ? "true" : "false"));
    default:
        return tagged(text_types[node->kind], json_stringn(node->text.data, node->text.len));
    }
}

int main(int argc, char **argv)
{
    dw_autoarena struct dw_arena arena = { 0 };
    dw_autobuf struct dw_buf text = { 0 };
    struct dw_error err;
    if (argc != 2 || !dw_file_read(argv[1], DW_TOML_SIZE_MAX, &text, &err))
        return 2;
    const struct dw_toml *root = dw_toml_parse(&arena, argv[1], dw_buf_str(&text), &err);
    if (!root) {
        fprintf(stderr, "%s\n", err.message);
        return 1;
    }
    json_t *json = convert(root);
    int status = json_dumpf(json, stdout, 0) == 0 ? 0 : 2;
    json_decref(json);
    return status;
}
