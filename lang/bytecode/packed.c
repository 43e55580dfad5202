#include "lang/bytecode/packed.h"

#include <endian.h>

#include "lang/ast.h"

enum { VARINT_MORE = 0x80, VARINT_BITS = 7, VARINT_MAX = 9 };

static size_t address_size(const struct dw_ip *ip)
{
    return ip->v6 ? 16 : 4;
}

static size_t body_size(struct dw_value value)
{
    size_t size = 0;
    switch (value.kind) {
    case DW_NULL:
        return 0;
    case DW_STRING:
        return value.len;
    case DW_ENTITY:
        return dw_packed_size(dw_string(value.uid->type)) + value.uid->id.len;
    case DW_IP:
        return 1 + address_size(value.ip);
    case DW_SET:
        for (size_t i = 0; i < value.len; i++)
            size += dw_packed_size(value.items[i]);
        return size;
    case DW_RECORD:
        for (size_t i = 0; i < value.len; i++) {
            size += dw_packed_size(dw_string(value.fields[i].name));
            size += dw_packed_size(value.fields[i].value);
        }
        return size;
    default:
        return sizeof(value.number);
    }
}

size_t dw_packed_size(struct dw_value value)
{
    size_t body = body_size(value), head = 2;
    for (size_t rest = body; rest >= VARINT_MORE; rest >>= VARINT_BITS)
        head++;
    return head + body;
}

static char *put(char *out, const void *bytes, size_t len)
{
    return len ? mempcpy(out, bytes, len) : out;
}

char *dw_pack(char *out, struct dw_value value)
{
    *out++ = (char)value.kind;
    size_t size = body_size(value);
    for (; size >= VARINT_MORE; size >>= VARINT_BITS)
        *out++ = (char)(size | VARINT_MORE);
    *out++ = (char)size;
    switch (value.kind) {
    case DW_NULL:
        return out;
    case DW_STRING:
        return put(out, value.text, value.len);
    case DW_ENTITY:
        out = dw_pack(out, dw_string(value.uid->type));
        return put(out, value.uid->id.data, value.uid->id.len);
    case DW_IP:
        *out++ = (char)value.ip->prefix;
        return put(out, value.ip->bytes, address_size(value.ip));
    case DW_SET:
        for (size_t i = 0; i < value.len; i++)
            out = dw_pack(out, value.items[i]);
        return out;
    case DW_RECORD:
        for (size_t i = 0; i < value.len; i++)
            out = dw_pack(dw_pack(out, dw_string(value.fields[i].name)), value.fields[i].value);
        return out;
    default: {
        uint64_t bits = htole64((uint64_t)value.number);
        return put(out, &bits, sizeof(bits));
    }
    }
}

void dw_pack_append(struct dw_buf *out, struct dw_value value)
{
    char *bytes = dw_buf_extend(out, dw_packed_size(value));
    if (bytes)
        dw_pack(bytes, value);
}

struct dw_str dw_pack_new(struct dw_arena *arena, struct dw_value value)
{
    size_t size = dw_packed_size(value);
    char *bytes = dw_arena_array(arena, size, 1);
    if (!bytes)
        return (struct dw_str){ 0 };
    dw_pack(bytes, value);
    return (struct dw_str){ bytes, size };
}

static bool find_body(struct dw_str in, struct dw_str *body)
{
    size_t size = 0;
    for (size_t i = 1; i < in.len && i <= VARINT_MAX; i++) {
        unsigned char byte = (unsigned char)in.data[i];
        size |= (size_t)(byte % VARINT_MORE) << (VARINT_BITS * (i - 1));
        if (byte < VARINT_MORE) {
            *body = (struct dw_str){ in.data + i + 1, size };
            return size < in.len - i;
        }
    }
    return false;
}

bool dw_packed_take(struct dw_str *in, struct dw_str *out)
{
    struct dw_str body;
    return find_body(*in, &body) && dw_str_take(in, (size_t)(body.data - in->data) + body.len, out);
}

static int64_t number_at(const char *bytes)
{
    uint64_t bits;
    memcpy(&bits, bytes, sizeof(bits));
    return (int64_t)le64toh(bits);
}

bool dw_packed_long(struct dw_str packed, int64_t *number)
{
    if (packed.len != DW_PACKED_NUMBER_SIZE || packed.data[0] != DW_LONG)
        return false;
    *number = number_at(packed.data + 2);
    return true;
}

static bool take_string(struct dw_str *in, struct dw_str *text)
{
    struct dw_str packed;
    return dw_packed_take(in, &packed) && packed.data[0] == DW_STRING && find_body(packed, text);
}

static bool unpack(struct dw_arena *arena, struct dw_str *in, size_t depth, struct dw_value *out);

static bool unpack_set(struct dw_arena *arena, struct dw_str body, size_t depth,
                       struct dw_value *out)
{
    struct dw_value *items = NULL;
    size_t count = 0;
    while (body.len > 0) {
        struct dw_value *item = DW_PUSH(arena, items, count);
        if (!item || !unpack(arena, &body, depth, item))
            return false;
    }
    *out = dw_set(items, count);
    return true;
}

static bool unpack_record(struct dw_arena *arena, struct dw_str body, size_t depth,
                          struct dw_value *out)
{
    struct dw_field *fields = NULL;
    size_t count = 0;
    while (body.len > 0) {
        struct dw_field *field = DW_PUSH(arena, fields, count);
        if (!field || !take_string(&body, &field->name) ||
            !unpack(arena, &body, depth, &field->value))
            return false;
    }
    *out = dw_record(fields, count);
    return true;
}

static bool unpack_entity(struct dw_arena *arena, struct dw_str body, struct dw_value *out)
{
    struct dw_uid *uid = DW_NEW(arena, struct dw_uid);
    if (!uid || !take_string(&body, &uid->type))
        return false;
    uid->id = body;
    *out = dw_entity(uid);
    return true;
}

static bool unpack_address(struct dw_arena *arena, struct dw_str body, struct dw_value *out)
{
    struct dw_ip *ip = DW_NEW(arena, struct dw_ip);
    if (!ip || (body.len != 1 + 4 && body.len != 1 + 16))
        return false;
    *ip = (struct dw_ip){ .prefix = (uint8_t)body.data[0], .v6 = body.len > 1 + 4 };
    memcpy(ip->bytes, body.data + 1, body.len - 1);
    *out = (struct dw_value){ .kind = DW_IP, .ip = ip };
    return true;
}

static bool unpack(struct dw_arena *arena, struct dw_str *in, size_t depth, struct dw_value *out)
{
    struct dw_str packed, body;
    if (depth > 4 * DW_DEPTH_MAX || !dw_packed_take(in, &packed) || !find_body(packed, &body))
        return false;
    switch (packed.data[0]) {
    case DW_STRING:
        *out = dw_string(body);
        return true;
    case DW_ENTITY:
        return unpack_entity(arena, body, out);
    case DW_IP:
        return unpack_address(arena, body, out);
    case DW_SET:
        return unpack_set(arena, body, depth + 1, out);
    case DW_RECORD:
        return unpack_record(arena, body, depth + 1, out);
    case DW_BOOL:
    case DW_LONG:
    case DW_DECIMAL:
    case DW_DATETIME:
    case DW_DURATION:
        if (body.len != sizeof(out->number))
            return false;
        *out = (struct dw_value){ .kind = (enum dw_kind)packed.data[0],
                                  .number = number_at(body.data) };
        return true;
    default:
        return false;
    }
}

bool dw_unpack(struct dw_arena *arena, struct dw_str packed, struct dw_value *out)
{
    return unpack(arena, &packed, 0, out);
}
