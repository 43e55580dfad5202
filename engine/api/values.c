// Values between the public form, which is plain to build, and the engine's, which is sorted.
#include "engine/api/internal.h"

enum { DEPTH_MAX = 64 };

_Static_assert((int)DWBOX_NULL == DW_NULL && (int)DWBOX_BOOL == DW_BOOL &&
                   (int)DWBOX_LONG == DW_LONG && (int)DWBOX_STRING == DW_STRING &&
                   (int)DWBOX_ENTITY == DW_ENTITY && (int)DWBOX_SET == DW_SET &&
                   (int)DWBOX_RECORD == DW_RECORD && (int)DWBOX_DECIMAL == DW_DECIMAL &&
                   (int)DWBOX_DATETIME == DW_DATETIME && (int)DWBOX_DURATION == DW_DURATION &&
                   (int)DWBOX_IP == DW_IP,
               "kinds are converted by a cast");

struct dwbox_value dwbox_bool(bool truth)
{
    return (struct dwbox_value){ .kind = DWBOX_BOOL, .number = truth };
}

struct dwbox_value dwbox_long(int64_t number)
{
    return (struct dwbox_value){ .kind = DWBOX_LONG, .number = number };
}

struct dwbox_value dwbox_string(const char *text)
{
    if (!text)
        return (struct dwbox_value){ .kind = DWBOX_NULL };
    return (struct dwbox_value){ .kind = DWBOX_STRING, .text = text, .count = strlen(text) };
}

struct dwbox_value dwbox_entity(const char *type, const char *id)
{
    struct dwbox_value value = dwbox_string(id);
    value.kind = id ? DWBOX_ENTITY : DWBOX_NULL;
    value.type = type;
    return value;
}

struct dwbox_value dwbox_set(const struct dwbox_value *items, size_t count)
{
    return (struct dwbox_value){ .kind = DWBOX_SET, .items = items, .count = count };
}

struct dwbox_value dwbox_record(const struct dwbox_field *fields, size_t count)
{
    return (struct dwbox_value){ .kind = DWBOX_RECORD, .fields = fields, .count = count };
}

struct importer {
    struct dw_arena *arena;
    struct dw_error *err;
};

static bool import(struct importer *importer, const struct dwbox_value *value, struct dw_value *out,
                   int depth);

static bool import_text(struct importer *importer, const char *text, size_t len, struct dw_str *out)
{
    if (!text && len > 0)
        return dw_fail(importer->err, 0, "a value has a count but no text");
    *out = (struct dw_str){ dw_arena_copy(importer->arena, (struct dw_str){ text, len }), len };
    return out->data || dw_fail_memory(importer->err);
}

static bool import_name(struct importer *importer, const char *name, struct dw_str *out)
{
    if (!name)
        return dw_fail(importer->err, 0, "a field has no name, or an entity no type");
    return import_text(importer, name, strlen(name), out);
}

static bool import_entity(struct importer *importer, const struct dwbox_value *value,
                          struct dw_value *out)
{
    struct dw_uid *uid = DW_NEW(importer->arena, struct dw_uid);
    if (!uid)
        return dw_fail_memory(importer->err);
    *out = dw_entity(uid);
    return import_name(importer, value->type, &uid->type) &&
           import_text(importer, value->text, value->count, &uid->id);
}

static bool import_set(struct importer *importer, const struct dwbox_value *value,
                       struct dw_value *out, int depth)
{
    if (!value->items && value->count > 0)
        return dw_fail(importer->err, 0, "a set has a count but no items");
    struct dw_value *items = DW_NEW_ARRAY(importer->arena, struct dw_value, value->count);
    if (!items)
        return dw_fail_memory(importer->err);
    for (size_t i = 0; i < value->count; i++) {
        if (!import(importer, &value->items[i], &items[i], depth + 1))
            return false;
        if (items[i].kind == DW_NULL)
            return dw_fail(importer->err, 0, "a set holds a null");
    }
    *out = dw_set(items, value->count);
    return true;
}

static bool import_record(struct importer *importer, const struct dwbox_value *value,
                          struct dw_value *out, int depth)
{
    if (!value->fields && value->count > 0)
        return dw_fail(importer->err, 0, "a record has a count but no fields");
    struct dw_field *fields = DW_NEW_ARRAY(importer->arena, struct dw_field, value->count);
    if (!fields)
        return dw_fail_memory(importer->err);
    for (size_t i = 0; i < value->count; i++) {
        if (!import_name(importer, value->fields[i].name, &fields[i].name) ||
            !import(importer, &value->fields[i].value, &fields[i].value, depth + 1))
            return false;
    }
    *out = dw_record(fields, value->count);
    for (size_t i = 1; i < out->len; i++) {
        if (dw_str_equal(fields[i - 1].name, fields[i].name))
            return dw_fail(importer->err, 0, "a record has the field `%s` twice",
                           fields[i].name.data);
    }
    return true;
}

static bool import_textual(struct importer *importer, const struct dwbox_value *value,
                           struct dw_value *out)
{
    struct dw_str text;
    if (!import_text(importer, value->text, value->count, &text))
        return false;
    *out = dw_string(text);
    if (value->kind == DWBOX_STRING)
        return true;
    struct dw_ip *ip = DW_NEW(importer->arena, struct dw_ip);
    if (!ip)
        return dw_fail_memory(importer->err);
    return dw_extension_parse(DW_IP, text, ip, out) ||
           dw_fail(importer->err, 0, "`%s` is no IP address", text.data);
}

static bool import(struct importer *importer, const struct dwbox_value *value, struct dw_value *out,
                   int depth)
{
    if (depth > DEPTH_MAX)
        return dw_fail(importer->err, 0, "a value nests more than %d deep", DEPTH_MAX);
    if (value->count > UINT32_MAX)
        return dw_fail(importer->err, 0, "a value's count is over %u", UINT32_MAX);
    switch (value->kind) {
    case DWBOX_NULL:
        *out = (struct dw_value){ 0 };
        return true;
    case DWBOX_BOOL:
        *out = dw_bool(value->number != 0);
        return true;
    case DWBOX_LONG:
    case DWBOX_DECIMAL:
    case DWBOX_DATETIME:
    case DWBOX_DURATION:
        *out = (struct dw_value){ .kind = (enum dw_kind)value->kind, .number = value->number };
        return true;
    case DWBOX_STRING:
    case DWBOX_IP:
        return import_textual(importer, value, out);
    case DWBOX_ENTITY:
        return import_entity(importer, value, out);
    case DWBOX_SET:
        return import_set(importer, value, out, depth);
    case DWBOX_RECORD:
        return import_record(importer, value, out, depth);
    }
    return dw_fail(importer->err, 0, "a value has the unknown kind %d", (int)value->kind);
}

bool dw_value_import(struct dw_arena *arena, const struct dwbox_value *value, struct dw_value *out,
                     struct dw_error *err)
{
    return import(&(struct importer){ arena, err }, value, out, 0);
}

static bool export_set(struct dw_arena *arena, struct dw_value set, struct dwbox_value *out)
{
    struct dwbox_value *items = DW_NEW_ARRAY(arena, struct dwbox_value, set.len);
    *out = dwbox_set(items, set.len);
    for (size_t i = 0; items && i < set.len; i++) {
        if (!dw_value_export(arena, set.items[i], &items[i]))
            return false;
    }
    return items != NULL;
}

static bool export_record(struct dw_arena *arena, struct dw_value record, struct dwbox_value *out)
{
    struct dwbox_field *fields = DW_NEW_ARRAY(arena, struct dwbox_field, record.len);
    *out = dwbox_record(fields, record.len);
    for (size_t i = 0; fields && i < record.len; i++) {
        fields[i].name = dw_arena_copy(arena, record.fields[i].name);
        if (!fields[i].name || !dw_value_export(arena, record.fields[i].value, &fields[i].value))
            return false;
    }
    return fields != NULL;
}

static bool export_text(struct dw_arena *arena, struct dw_str text, struct dwbox_value *out)
{
    out->text = dw_arena_copy(arena, text);
    out->count = text.len;
    return out->text != NULL;
}

static bool export_ip(struct dw_arena *arena, const struct dw_ip *ip, struct dwbox_value *out)
{
    // Cedar has no dotted form inside an IPv6 address, which inet_ntop would use.
    dw_autobuf struct dw_buf text = { 0 };
    for (size_t i = 0; !ip->v6 && i < 4; i++)
        dw_buf_printf(&text, "%s%u", i ? "." : "", ip->bytes[i]);
    for (size_t i = 0; ip->v6 && i < 16; i += 2)
        dw_buf_printf(&text, "%s%x", i ? ":" : "", ip->bytes[i] << 8 | ip->bytes[i + 1]);
    if (ip->prefix != (ip->v6 ? 128 : 32))
        dw_buf_printf(&text, "/%u", ip->prefix);
    return !text.failed && export_text(arena, dw_buf_str(&text), out);
}

bool dw_value_export(struct dw_arena *arena, struct dw_value value, struct dwbox_value *out)
{
    *out = (struct dwbox_value){ .kind = (enum dwbox_kind)value.kind };
    switch (value.kind) {
    case DW_STRING:
        return export_text(arena, dw_value_str(value), out);
    case DW_ENTITY:
        out->type = dw_arena_copy(arena, value.uid->type);
        return out->type && export_text(arena, value.uid->id, out);
    case DW_SET:
        return export_set(arena, value, out);
    case DW_RECORD:
        return export_record(arena, value, out);
    case DW_IP:
        return export_ip(arena, value.ip, out);
    default:
        out->number = value.number;
        return true;
    }
}
