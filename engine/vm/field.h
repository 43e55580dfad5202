// engine/vm/field.h: the lookups that every decision makes many times, inlined.
#pragma once

#include "lang/value.h"

static inline uint64_t dw_load_word(const char *bytes, size_t size)
{
    uint64_t word = 0;
    memcpy(&word, bytes, size);
    return word;
}

// Names are short, so two overlapping loads cost less than a call to memcmp.
static inline bool dw_same_bytes(const char *a, const char *b, size_t len)
{
    if (len > 16)
        return memcmp(a, b, len) == 0;
    if (len >= 8)
        return dw_load_word(a, 8) == dw_load_word(b, 8) &&
               dw_load_word(a + len - 8, 8) == dw_load_word(b + len - 8, 8);
    if (len >= 4)
        return dw_load_word(a, 4) == dw_load_word(b, 4) &&
               dw_load_word(a + len - 4, 4) == dw_load_word(b + len - 4, 4);
    return len == 0 || (a[0] == b[0] && a[len / 2] == b[len / 2] && a[len - 1] == b[len - 1]);
}

static inline bool dw_same_text(struct dw_str a, struct dw_str b)
{
    return a.len == b.len && dw_same_bytes(a.data, b.data, a.len);
}

static inline bool dw_same_uid(const struct dw_uid *a, const struct dw_uid *b)
{
    return dw_same_text(a->id, b->id) && dw_same_text(a->type, b->type);
}

// As dw_record_get. In a small record the lengths alone rule out most names.
static inline struct dw_value dw_field_of(struct dw_value record, struct dw_str name)
{
    enum { SMALL_RECORD = 16 };
    if (record.kind != DW_RECORD || record.len > SMALL_RECORD)
        return dw_record_get(record, name);
    for (size_t i = 0; i < record.len; i++) {
        if (dw_same_text(record.fields[i].name, name))
            return record.fields[i].value;
    }
    return (struct dw_value){ 0 };
}
