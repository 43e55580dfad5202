#include "engine/provider/wire.h"

#include "base/text.h"
#include "lang/data/json.h"

// These give NULL for a string that is not UTF-8, or out of memory.
static json_t *text_json(struct dw_str text)
{
    return json_stringn(text.data ? text.data : "", text.len);
}

static json_t *value_json(struct dw_value value);

static json_t *list_json(const struct dw_value *items, size_t count)
{
    json_auto_t *list = json_array();
    for (size_t i = 0; i < count; i++) {
        if (json_array_append_new(list, value_json(items[i])) != 0)
            return NULL;
    }
    return json_incref(list);
}

static json_t *record_json(struct dw_value record)
{
    json_auto_t *object = json_object();
    for (size_t i = 0; i < record.len; i++) {
        struct dw_str name = record.fields[i].name;
        if (json_object_setn_new(object, name.data ? name.data : "", name.len,
                                 value_json(record.fields[i].value)) != 0)
            return NULL;
    }
    return json_incref(object);
}

static json_t *value_json(struct dw_value value)
{
    dw_autobuf struct dw_buf text = { 0 };
    switch (value.kind) {
    case DW_NULL:
        return json_null();
    case DW_BOOL:
        return json_boolean(value.number);
    case DW_LONG:
        return json_integer(value.number);
    case DW_STRING:
        return text_json(dw_value_str(value));
    case DW_ENTITY:
        return text_json(value.uid->id);
    case DW_SET:
        return list_json(value.items, value.len);
    case DW_RECORD:
        return record_json(value);
    default:
        return dw_extension_print(&text, value) && !text.failed ? text_json(dw_buf_str(&text))
                                                                : NULL;
    }
}

static int append_json(const char *bytes, size_t len, void *out)
{
    dw_buf_add(out, bytes, len);
    return 0;
}

bool dw_wire_write(struct dw_buf *out, const struct dw_provider_request *request,
                   struct dw_error *err)
{
    json_auto_t *line = json_object();
    bool built = json_object_set_new(line, "provider", text_json(request->provider)) == 0;
    if (request->method.len > 0) {
        built = built && json_object_set_new(line, "method", text_json(request->method)) == 0 &&
                json_object_set_new(line, "input", value_json(request->input)) == 0;
    }
    if (!built || json_object_set_new(line, "arguments",
                                      list_json(request->arguments, request->argument_count)) != 0)
        return dw_fail(err, 0, "its arguments cannot be written as JSON, which needs UTF-8");
    bool written = json_dump_callback(line, append_json, out, JSON_COMPACT) == 0;
    dw_buf_add_char(out, '\n');
    return (written && !out->failed) || dw_fail_memory(err);
}

// To a provider a null attribute is an absent one, where Cedar's JSON has no null.
static void drop_nulls(json_t *json)
{
    for (size_t i = 0; i < json_array_size(json); i++)
        drop_nulls(json_array_get(json, i));
    for (void *at = json_object_iter(json), *next; at; at = next) {
        next = json_object_iter_next(json, at);
        if (json_is_null(json_object_iter_value(at)))
            json_object_del(json, json_object_iter_key(at));
        else
            drop_nulls(json_object_iter_value(at));
    }
}

bool dw_wire_read(struct dw_arena *arena, struct dw_str line, const struct dw_type *type,
                  struct dw_value *out, struct dw_error *err)
{
    struct dw_str mark;
    if (dw_str_starts(line, DW_STR("\xef\xbb\xbf")))
        dw_str_take(&line, 3, &mark);
    json_auto_t *reply = json_loadb(line.data, line.len, JSON_REJECT_DUPLICATES, NULL);
    drop_nulls(reply);
    const json_t *result = json_object_get(reply, "result");
    const json_t *error = json_object_get(reply, "error");
    if (json_is_string(error)) {
        dw_autobuf struct dw_buf text = { 0 };
        dw_text_escape(&text, dw_json_str(error));
        return dw_fail(err, 0, "%s", dw_buf_text(&text));
    }
    if (!result || error)
        return dw_fail(err, 0, "its program must answer {\"result\": …} or {\"error\": \"…\"}");
    return dw_value_from_json(arena, result, type, out, err) ||
           dw_fail_wrap(err, "its program's result");
}
