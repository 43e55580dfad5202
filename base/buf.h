// base/buf.h: a growing byte buffer. A zeroed buffer is ready to use.
//
// Failure is sticky: once memory or the limit runs out, appends do nothing. Build the whole text,
// then check `failed` once. The bytes are always followed by a NUL.
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

#include "base/cleanup.h"
#include "base/str.h"

struct dw_buf {
    char *data;
    size_t len, capacity;
    size_t limit; // The most that `len` may become; 0 for no limit.
    bool failed;
};

void dw_buf_free(struct dw_buf *buf);
#define dw_autobuf DW_CLEANUP(dw_buf_free)

// Empties the buffer and forgets a failure, keeping the memory.
void dw_buf_clear(struct dw_buf *buf);
void dw_buf_truncate(struct dw_buf *buf, size_t len);

// Adds `len` uninitialised bytes and returns them, or NULL.
char *dw_buf_extend(struct dw_buf *buf, size_t len);
void dw_buf_add(struct dw_buf *buf, const void *bytes, size_t len);
void dw_buf_printf(struct dw_buf *buf, const char *format, ...) DW_PRINTF(2, 3);
void dw_buf_vprintf(struct dw_buf *buf, const char *format, va_list args) DW_PRINTF(2, 0);

static inline void dw_buf_add_str(struct dw_buf *buf, struct dw_str str)
{
    dw_buf_add(buf, str.data, str.len);
}

static inline void dw_buf_add_text(struct dw_buf *buf, const char *text)
{
    dw_buf_add(buf, text, strlen(text));
}

static inline void dw_buf_add_char(struct dw_buf *buf, char byte)
{
    dw_buf_add(buf, &byte, 1);
}

// Never NULL.
static inline const char *dw_buf_text(const struct dw_buf *buf)
{
    return buf->data ? buf->data : "";
}

static inline struct dw_str dw_buf_str(const struct dw_buf *buf)
{
    return (struct dw_str){ dw_buf_text(buf), buf->len };
}
