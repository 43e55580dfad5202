// lang/value.h: Cedar's values.
//
// A value is a 16-byte view that owns nothing, so an event can be built on the stack and judged
// without allocating. Sets are sorted by dw_value_compare with no repeats, and records are sorted
// by name, which makes equal values structurally equal. Strings are bytes: a path need not be
// UTF-8.
#pragma once

#include <stdint.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/str.h"

enum dw_kind {
    DW_NULL, // Absent. A zeroed value is null.
    DW_BOOL,
    DW_LONG,
    DW_STRING,
    DW_ENTITY,
    DW_SET,
    DW_RECORD,
    DW_DECIMAL,  // `number` counts ten-thousandths.
    DW_DATETIME, // `number` counts milliseconds since 1970.
    DW_DURATION, // `number` counts milliseconds.
    DW_IP,
};

struct dw_uid {
    struct dw_str type; // Fully qualified: "Box::Action".
    struct dw_str id;
};

struct dw_ip {
    uint8_t bytes[16]; // IPv4 uses the first four.
    uint8_t prefix;
    bool v6;
};

struct dw_value {
    enum dw_kind kind;
    uint32_t len; // Bytes of a string, items of a set, fields of a record.
    union {
        int64_t number; // A Bool is 0 or 1.
        const char *text;
        const struct dw_uid *uid;
        const struct dw_value *items;
        const struct dw_field *fields;
        const struct dw_ip *ip;
    };
};

struct dw_field {
    struct dw_str name;
    struct dw_value value;
};

static inline struct dw_value dw_bool(bool truth)
{
    return (struct dw_value){ .kind = DW_BOOL, .number = truth };
}

static inline struct dw_value dw_long(int64_t number)
{
    return (struct dw_value){ .kind = DW_LONG, .number = number };
}

static inline struct dw_value dw_string(struct dw_str text)
{
    return (struct dw_value){ .kind = DW_STRING, .len = (uint32_t)text.len, .text = text.data };
}

static inline struct dw_value dw_entity(const struct dw_uid *uid)
{
    return (struct dw_value){ .kind = DW_ENTITY, .uid = uid };
}

static inline struct dw_str dw_value_str(struct dw_value string)
{
    return (struct dw_str){ string.text, string.len };
}

static inline bool dw_uid_equal(const struct dw_uid *a, const struct dw_uid *b)
{
    return a == b || (dw_str_equal(a->id, b->id) && dw_str_equal(a->type, b->type));
}

static inline int dw_uid_compare(const struct dw_uid *a, const struct dw_uid *b)
{
    int order = dw_str_compare(a->id, b->id);
    return order ? order : dw_str_compare(a->type, b->type);
}

// Both put the caller's array in order, in place and without allocating, and return a view of it.
// A set drops repeats; a record drops null fields, and its names must differ.
struct dw_value dw_set(struct dw_value *items, size_t count);
struct dw_value dw_record(struct dw_field *fields, size_t count);

// Null if `record` is no record or lacks the field.
struct dw_value dw_record_get(struct dw_value record, struct dw_str name);
bool dw_set_contains(struct dw_value set, struct dw_value item);

// A total order in which 0 means Cedar's `==`.
int dw_value_compare(struct dw_value a, struct dw_value b);
bool dw_value_equal(struct dw_value a, struct dw_value b);
uint64_t dw_value_hash(struct dw_value value, uint64_t seed);

DW_MUST_CHECK bool dw_value_copy(struct dw_arena *arena, struct dw_value value,
                                 struct dw_value *out);
// As Cedar source text, which is safe for a terminal. A byte that is not UTF-8 is written \xNN.
void dw_value_print(struct dw_buf *out, struct dw_value value);
void dw_string_print(struct dw_buf *out, struct dw_str text);
void dw_uid_print(struct dw_buf *out, const struct dw_uid *uid);

// Reads the argument of decimal(), datetime(), duration() or ip(); `kind` says which. An address
// is stored in `*ip`, which the result then points to. False if the text is malformed.
DW_MUST_CHECK bool dw_extension_parse(enum dw_kind kind, struct dw_str text, struct dw_ip *ip,
                                      struct dw_value *out);
// The inverse. False, writing nothing, for a datetime outside the years 0 to 9999.
bool dw_extension_print(struct dw_buf *out, struct dw_value value);
// "decimal", "datetime", "duration" or "ip", and back. NULL and DW_NULL for anything else.
const char *dw_extension_function(enum dw_kind kind);
enum dw_kind dw_extension_kind(struct dw_str function);

// A `like` pattern: the literal pieces between its wildcards, so n pieces mean n - 1 wildcards.
// "*/.env" is { "", "/.env" }.
struct dw_pattern {
    struct dw_str *pieces;
    size_t count;
};

bool dw_pattern_matches(const struct dw_pattern *pattern, struct dw_str text);
