#include "lang/value.h"

#include "base/hash.h"

// Up to this many elements, insertion beats a heap.
enum { SMALL_SORT = 24 };

// qsort may allocate, so sets and records share this sort, which inlining specialises for each.
struct sortable {
    char *base;
    size_t size;
    int (*compare)(const void *a, const void *b);
};

#define SPECIALISED static inline __attribute__((always_inline))

SPECIALISED bool before(struct sortable array, size_t i, size_t j)
{
    return array.compare(array.base + i * array.size, array.base + j * array.size) < 0;
}

SPECIALISED void swap(struct sortable array, size_t i, size_t j)
{
    char held[sizeof(struct dw_field)];
    memcpy(held, array.base + i * array.size, array.size);
    memcpy(array.base + i * array.size, array.base + j * array.size, array.size);
    memcpy(array.base + j * array.size, held, array.size);
}

SPECIALISED void sift_down(struct sortable heap, size_t root, size_t count)
{
    for (size_t child; (child = 2 * root + 1) < count; root = child) {
        if (child + 1 < count && before(heap, child, child + 1))
            child++;
        if (!before(heap, root, child))
            return;
        swap(heap, root, child);
    }
}

// True if the array was strictly ascending already, and so has no repeats.
SPECIALISED bool sort(struct sortable array, size_t count)
{
    size_t ascending = 1;
    while (ascending < count && before(array, ascending - 1, ascending))
        ascending++;
    if (ascending >= count)
        return true;
    if (count <= SMALL_SORT) {
        for (size_t i = ascending; i < count; i++) {
            for (size_t j = i; j > 0 && before(array, j, j - 1); j--)
                swap(array, j, j - 1);
        }
        return false;
    }
    for (size_t root = count / 2; root-- > 0;)
        sift_down(array, root, count);
    for (size_t end = count - 1; end > 0; end--) {
        swap(array, 0, end);
        sift_down(array, 0, end);
    }
    return false;
}

// Most names differ in their first byte, which spares the call to memcmp.
static inline int compare_names(struct dw_str a, struct dw_str b)
{
    if (a.len && b.len && a.data[0] != b.data[0])
        return (unsigned char)a.data[0] - (unsigned char)b.data[0];
    return dw_str_compare(a, b);
}

static int compare_items(const void *a, const void *b)
{
    return dw_value_compare(*(const struct dw_value *)a, *(const struct dw_value *)b);
}

static int compare_fields(const void *a, const void *b)
{
    return compare_names(((const struct dw_field *)a)->name, ((const struct dw_field *)b)->name);
}

struct dw_value dw_set(struct dw_value *items, size_t count)
{
    size_t kept = count;
    if (!sort((struct sortable){ (char *)items, sizeof(*items), compare_items }, count)) {
        kept = 1;
        for (size_t i = 1; i < count; i++) {
            if (!dw_value_equal(items[kept - 1], items[i]))
                items[kept++] = items[i];
        }
    }
    return (struct dw_value){ .kind = DW_SET, .len = (uint32_t)kept, .items = items };
}

struct dw_value dw_record(struct dw_field *fields, size_t count)
{
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (fields[i].value.kind == DW_NULL)
            continue;
        if (kept != i) {
            // A swap, so that the whole array can be given again.
            struct dw_field absent = fields[kept];
            fields[kept] = fields[i];
            fields[i] = absent;
        }
        kept++;
    }
    sort((struct sortable){ (char *)fields, sizeof(*fields), compare_fields }, kept);
    return (struct dw_value){ .kind = DW_RECORD, .len = (uint32_t)kept, .fields = fields };
}

struct dw_value dw_record_get(struct dw_value record, struct dw_str name)
{
    size_t low = 0, high = record.kind == DW_RECORD ? record.len : 0;
    while (low < high) {
        size_t middle = (low + high) / 2;
        int order = compare_names(name, record.fields[middle].name);
        if (order == 0)
            return record.fields[middle].value;
        if (order < 0)
            high = middle;
        else
            low = middle + 1;
    }
    return (struct dw_value){ 0 };
}

bool dw_set_contains(struct dw_value set, struct dw_value item)
{
    size_t low = 0, high = set.kind == DW_SET ? set.len : 0;
    while (low < high) {
        size_t middle = (low + high) / 2;
        int order = dw_value_compare(item, set.items[middle]);
        if (order == 0)
            return true;
        if (order < 0)
            high = middle;
        else
            low = middle + 1;
    }
    return false;
}

static int compare_numbers(int64_t a, int64_t b)
{
    return (a > b) - (a < b);
}

static size_t address_size(const struct dw_ip *ip)
{
    return ip->v6 ? 16 : 4;
}

static int compare_addresses(const struct dw_ip *a, const struct dw_ip *b)
{
    int order = a->v6 - b->v6;
    if (order == 0)
        order = memcmp(a->bytes, b->bytes, address_size(a));
    return order ? order : a->prefix - b->prefix;
}

int dw_value_compare(struct dw_value a, struct dw_value b)
{
    if (a.kind != b.kind)
        return compare_numbers(a.kind, b.kind);
    int order = 0;
    switch (a.kind) {
    case DW_NULL:
        return 0;
    case DW_STRING:
        return compare_names(dw_value_str(a), dw_value_str(b));
    case DW_ENTITY:
        return dw_uid_compare(a.uid, b.uid);
    case DW_IP:
        return compare_addresses(a.ip, b.ip);
    case DW_SET:
        order = compare_numbers(a.len, b.len);
        for (size_t i = 0; order == 0 && i < a.len; i++)
            order = dw_value_compare(a.items[i], b.items[i]);
        return order;
    case DW_RECORD:
        order = compare_numbers(a.len, b.len);
        for (size_t i = 0; order == 0 && i < a.len; i++) {
            order = compare_names(a.fields[i].name, b.fields[i].name);
            if (order == 0)
                order = dw_value_compare(a.fields[i].value, b.fields[i].value);
        }
        return order;
    default:
        return compare_numbers(a.number, b.number);
    }
}

bool dw_value_equal(struct dw_value a, struct dw_value b)
{
    if (a.kind != b.kind)
        return false;
    if (a.kind == DW_STRING)
        return dw_str_equal(dw_value_str(a), dw_value_str(b));
    if (a.kind == DW_ENTITY)
        return dw_uid_equal(a.uid, b.uid);
    return dw_value_compare(a, b) == 0;
}

static uint64_t hash_number(int64_t number, uint64_t seed)
{
    return dw_hash((struct dw_str){ (const char *)&number, sizeof(number) }, seed);
}

uint64_t dw_value_hash(struct dw_value value, uint64_t seed)
{
    uint64_t hash = seed + value.kind;
    switch (value.kind) {
    case DW_NULL:
        return hash_number(0, hash);
    case DW_STRING:
        return dw_hash(dw_value_str(value), hash);
    case DW_ENTITY:
        return dw_hash(value.uid->id, dw_hash(value.uid->type, hash));
    case DW_IP:
        return dw_hash((struct dw_str){ (const char *)value.ip->bytes, address_size(value.ip) },
                       hash + value.ip->prefix);
    case DW_SET:
        hash = hash_number(value.len, hash);
        for (size_t i = 0; i < value.len; i++)
            hash = dw_value_hash(value.items[i], hash);
        return hash;
    case DW_RECORD:
        hash = hash_number(value.len, hash);
        for (size_t i = 0; i < value.len; i++)
            hash = dw_value_hash(value.fields[i].value, dw_hash(value.fields[i].name, hash));
        return hash;
    default:
        return hash_number(value.number, hash);
    }
}

static bool copy_str(struct dw_arena *arena, struct dw_str text, struct dw_str *out)
{
    *out = (struct dw_str){ dw_arena_copy(arena, text), text.len };
    return out->data != NULL;
}

static bool copy_set(struct dw_arena *arena, struct dw_value set, struct dw_value *out)
{
    struct dw_value *items = DW_NEW_ARRAY(arena, struct dw_value, set.len);
    out->items = items;
    for (size_t i = 0; i < set.len; i++) {
        if (!items || !dw_value_copy(arena, set.items[i], &items[i]))
            return false;
    }
    return true;
}

static bool copy_record(struct dw_arena *arena, struct dw_value record, struct dw_value *out)
{
    struct dw_field *fields = DW_NEW_ARRAY(arena, struct dw_field, record.len);
    out->fields = fields;
    for (size_t i = 0; i < record.len; i++) {
        if (!fields || !copy_str(arena, record.fields[i].name, &fields[i].name) ||
            !dw_value_copy(arena, record.fields[i].value, &fields[i].value))
            return false;
    }
    return true;
}

bool dw_value_copy(struct dw_arena *arena, struct dw_value value, struct dw_value *out)
{
    *out = value;
    switch (value.kind) {
    case DW_STRING:
        out->text = dw_arena_copy(arena, dw_value_str(value));
        return out->text != NULL;
    case DW_ENTITY: {
        struct dw_uid *uid = DW_NEW(arena, struct dw_uid);
        out->uid = uid;
        return uid && copy_str(arena, value.uid->type, &uid->type) &&
               copy_str(arena, value.uid->id, &uid->id);
    }
    case DW_IP: {
        struct dw_ip *ip = DW_NEW(arena, struct dw_ip);
        if (ip)
            *ip = *value.ip;
        out->ip = ip;
        return ip != NULL;
    }
    case DW_SET:
        return copy_set(arena, value, out);
    case DW_RECORD:
        return copy_record(arena, value, out);
    default:
        return true;
    }
}

// Each middle piece takes its first occurrence, which never rules a match out. memmem is linear.
bool dw_pattern_matches(const struct dw_pattern *pattern, struct dw_str text)
{
    if (pattern->count < 2)
        return pattern->count ? dw_str_equal(text, pattern->pieces[0]) : text.len == 0;
    struct dw_str first = pattern->pieces[0], last = pattern->pieces[pattern->count - 1];
    if (first.len + last.len > text.len || !dw_str_ends(text, last) || !dw_str_starts(text, first))
        return false;
    size_t at = first.len, end = text.len - last.len;
    for (size_t i = 1; i + 1 < pattern->count; i++) {
        struct dw_str piece = pattern->pieces[i];
        if (piece.len == 0)
            continue;
        if (piece.len > end - at)
            return false;
        const char *found = memmem(text.data + at, end - at, piece.data, piece.len);
        if (!found)
            return false;
        at = (size_t)(found - text.data) + piece.len;
    }
    return true;
}
