#include "engine/store/codec.h"

// Stored, so they must not follow a change to enum dw_kind.
static const char tags[] = {
    [DW_NULL] = '0',     [DW_BOOL] = 'b',     [DW_LONG] = 'l',   [DW_STRING] = 's',
    [DW_ENTITY] = 'e',   [DW_SET] = '[',      [DW_RECORD] = '{', [DW_DECIMAL] = 'd',
    [DW_DATETIME] = 't', [DW_DURATION] = 'u', [DW_IP] = 'i',
};

static bool fits_depth(struct dw_value value, int depth)
{
    bool fits = depth <= DW_CODEC_DEPTH_MAX;
    size_t count = value.kind == DW_SET || value.kind == DW_RECORD ? value.len : 0;
    for (size_t i = 0; fits && i < count; i++)
        fits = fits_depth(value.kind == DW_SET ? value.items[i] : value.fields[i].value, depth + 1);
    return fits;
}

bool dw_value_is_encodable(struct dw_value value)
{
    return fits_depth(value, 0);
}

static void put_number(struct dw_buf *out, uint64_t number)
{
    uint8_t digits[10];
    size_t len = 0;
    for (; number >= 0x80; number >>= 7)
        digits[len++] = (uint8_t)(number | 0x80);
    digits[len++] = (uint8_t)number;
    dw_buf_add(out, digits, len);
}

static void put_text(struct dw_buf *out, struct dw_str text)
{
    put_number(out, text.len);
    dw_buf_add_str(out, text);
}

static void put_value(struct dw_buf *out, struct dw_value value, int depth)
{
    if (depth > DW_CODEC_DEPTH_MAX) {
        out->failed = true;
        return;
    }
    dw_buf_add_char(out, tags[value.kind]);
    switch (value.kind) {
    case DW_NULL:
        break;
    case DW_STRING:
        put_text(out, dw_value_str(value));
        break;
    case DW_ENTITY:
        put_text(out, value.uid->type);
        put_text(out, value.uid->id);
        break;
    case DW_SET:
        put_number(out, value.len);
        for (size_t i = 0; i < value.len; i++)
            put_value(out, value.items[i], depth + 1);
        break;
    case DW_RECORD:
        put_number(out, value.len);
        for (size_t i = 0; i < value.len; i++) {
            put_text(out, value.fields[i].name);
            put_value(out, value.fields[i].value, depth + 1);
        }
        break;
    case DW_IP:
        put_text(out, (struct dw_str){ (const char *)value.ip->bytes, value.ip->v6 ? 16 : 4 });
        put_number(out, value.ip->prefix);
        break;
    default:
        put_number(out, (uint64_t)value.number);
    }
}

void dw_value_encode(struct dw_buf *out, struct dw_value value)
{
    if (value.kind != DW_NULL)
        put_value(out, value, 0);
}

struct reader {
    struct dw_str in;
    struct dw_arena *arena;
    size_t unclaimed; // Every item takes a byte, which bounds what hostile counts can allocate.
};

static bool take_value(struct reader *reader, struct dw_value *out, int depth);

static bool take_number(struct reader *reader, uint64_t *out)
{
    *out = 0;
    struct dw_str byte;
    for (int shift = 0; shift < 64 && dw_str_take(&reader->in, 1, &byte); shift += 7) {
        uint64_t digit = (uint8_t)byte.data[0];
        *out |= (digit & 0x7f) << shift;
        if (digit < 0x80)
            return true;
    }
    return false;
}

static bool take_text(struct reader *reader, struct dw_str *out)
{
    uint64_t len;
    return take_number(reader, &len) && len <= UINT32_MAX && dw_str_take(&reader->in, len, out);
}

static bool take_count(struct reader *reader, uint64_t *count)
{
    if (!take_number(reader, count) || *count > reader->unclaimed)
        return false;
    reader->unclaimed -= *count;
    return true;
}

static bool take_entity(struct reader *reader, struct dw_value *out)
{
    struct dw_uid *uid = DW_NEW(reader->arena, struct dw_uid);
    *out = dw_entity(uid);
    return uid && take_text(reader, &uid->type) && take_text(reader, &uid->id);
}

static bool take_set(struct reader *reader, struct dw_value *out, int depth)
{
    uint64_t count;
    if (!take_count(reader, &count))
        return false;
    struct dw_value *items = DW_NEW_ARRAY(reader->arena, struct dw_value, count);
    if (!items)
        return false;
    for (size_t i = 0; i < count; i++) {
        if (!take_value(reader, &items[i], depth + 1))
            return false;
    }
    *out = dw_set(items, count);
    return true;
}

static bool take_record(struct reader *reader, struct dw_value *out, int depth)
{
    uint64_t count;
    if (!take_count(reader, &count))
        return false;
    struct dw_field *fields = DW_NEW_ARRAY(reader->arena, struct dw_field, count);
    if (!fields)
        return false;
    for (size_t i = 0; i < count; i++) {
        if (!take_text(reader, &fields[i].name) || !take_value(reader, &fields[i].value, depth + 1))
            return false;
    }
    *out = dw_record(fields, count);
    for (size_t i = 1; i < out->len; i++) {
        if (dw_str_equal(fields[i - 1].name, fields[i].name))
            return false;
    }
    return true;
}

static bool take_ip(struct reader *reader, struct dw_value *out)
{
    struct dw_ip *ip = DW_NEW(reader->arena, struct dw_ip);
    struct dw_str bytes;
    uint64_t prefix;
    if (!ip || !take_text(reader, &bytes) || (bytes.len != 4 && bytes.len != 16) ||
        !take_number(reader, &prefix) || prefix > bytes.len * 8)
        return false;
    memcpy(ip->bytes, bytes.data, bytes.len);
    ip->v6 = bytes.len == 16;
    ip->prefix = (uint8_t)prefix;
    *out = (struct dw_value){ .kind = DW_IP, .ip = ip };
    return true;
}

static bool take_string(struct reader *reader, struct dw_value *out)
{
    struct dw_str text;
    if (!take_text(reader, &text))
        return false;
    *out = dw_string(text);
    return true;
}

static bool take_value(struct reader *reader, struct dw_value *out, int depth)
{
    struct dw_str tag;
    if (depth > DW_CODEC_DEPTH_MAX || !dw_str_take(&reader->in, 1, &tag))
        return false;
    const char *known = memchr(tags, tag.data[0], sizeof tags);
    if (!known)
        return false;
    *out = (struct dw_value){ .kind = (enum dw_kind)(known - tags) };
    switch (out->kind) {
    case DW_NULL:
        return true;
    case DW_STRING:
        return take_string(reader, out);
    case DW_ENTITY:
        return take_entity(reader, out);
    case DW_SET:
        return take_set(reader, out, depth);
    case DW_RECORD:
        return take_record(reader, out, depth);
    case DW_IP:
        return take_ip(reader, out);
    default:
        break;
    }
    uint64_t number;
    if (!take_number(reader, &number))
        return false;
    out->number = (int64_t)number;
    return out->kind != DW_BOOL || number <= 1;
}

bool dw_value_decode(struct dw_arena *arena, struct dw_str bytes, struct dw_value *out)
{
    *out = (struct dw_value){ 0 };
    struct reader reader = { bytes, arena, bytes.len };
    return bytes.len == 0 || (take_value(&reader, out, 0) && reader.in.len == 0);
}
