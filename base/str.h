// base/str.h: a borrowed view of bytes. It may hold NULs and need not end in one.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

struct dw_str {
    const char *data;
    size_t len;
};

#define DW_STR(literal) ((struct dw_str){ "" literal, sizeof(literal) - 1 })
// For static initialisers, where a compound literal is no constant.
#define DW_STR_INIT(literal)            \
    {                                   \
        "" literal, sizeof(literal) - 1 \
    }
// The two arguments of "%.*s".
#define DW_STR_ARGS(str) (int)(str).len, ((str).data ? (str).data : "")

static inline struct dw_str dw_str_of(const char *text)
{
    return (struct dw_str){ text, strlen(text) };
}

static inline bool dw_str_equal(struct dw_str a, struct dw_str b)
{
    return a.len == b.len && (a.len == 0 || memcmp(a.data, b.data, a.len) == 0);
}

static inline bool dw_str_is(struct dw_str str, const char *text)
{
    return dw_str_equal(str, dw_str_of(text));
}

// Byte order, as strcmp gives it.
static inline int dw_str_compare(struct dw_str a, struct dw_str b)
{
    size_t shared = a.len < b.len ? a.len : b.len;
    int order = shared ? memcmp(a.data, b.data, shared) : 0;
    return order ? order : (a.len > b.len) - (a.len < b.len);
}

static inline bool dw_str_starts(struct dw_str str, struct dw_str prefix)
{
    return str.len >= prefix.len && dw_str_equal((struct dw_str){ str.data, prefix.len }, prefix);
}

static inline bool dw_str_ends(struct dw_str str, struct dw_str suffix)
{
    return suffix.len == 0 || (str.len >= suffix.len && memcmp(str.data + (str.len - suffix.len),
                                                               suffix.data, suffix.len) == 0);
}

// Moves the first `len` bytes of `in` to `out`. A failed read consumes nothing.
static inline bool dw_str_take(struct dw_str *in, size_t len, struct dw_str *out)
{
    if (len > in->len)
        return false;
    *out = (struct dw_str){ in->data, len };
    if (len > 0)
        *in = (struct dw_str){ in->data + len, in->len - len };
    return true;
}

// Moves the bytes before the next `separator`, or all that are left, to `out`, and drops the
// separator. False once `in` is empty.
static inline bool dw_str_split(struct dw_str *in, char separator, struct dw_str *out)
{
    if (in->len == 0)
        return false;
    const char *found = memchr(in->data, separator, in->len);
    *out = (struct dw_str){ in->data, found ? (size_t)(found - in->data) : in->len };
    size_t used = out->len + (found != NULL);
    *in = (struct dw_str){ in->data + used, in->len - used };
    return true;
}

// A list of C strings, borrowed like a view.
struct dw_strings {
    const char **items;
    size_t count;
};

static inline bool dw_strings_contain(struct dw_strings list, const char *text)
{
    for (size_t i = 0; i < list.count; i++) {
        if (strcmp(list.items[i], text) == 0)
            return true;
    }
    return false;
}
