#include "base/buf.h"

#include <stdint.h>
#include <stdio.h>

enum { FIRST_CAPACITY = 128 };

void dw_buf_free(struct dw_buf *buf)
{
    free(buf->data);
    *buf = (struct dw_buf){ .limit = buf->limit };
}

void dw_buf_clear(struct dw_buf *buf)
{
    dw_buf_truncate(buf, 0);
    buf->failed = false;
}

void dw_buf_truncate(struct dw_buf *buf, size_t len)
{
    if (len >= buf->len)
        return;
    buf->len = len;
    buf->data[len] = '\0';
}

static bool make_room(struct dw_buf *buf, size_t extra)
{
    size_t limit = buf->limit ? buf->limit : PTRDIFF_MAX / 4;
    if (buf->failed || buf->len > limit || extra > limit - buf->len)
        return false;
    size_t needed = buf->len + extra + 1;
    if (buf->data && needed <= buf->capacity)
        return true;
    size_t capacity = buf->capacity ? buf->capacity * 2 : FIRST_CAPACITY;
    if (capacity < needed)
        capacity = needed;
    char *data = realloc(buf->data, capacity);
    if (!data)
        return false;
    buf->data = data;
    buf->capacity = capacity;
    return true;
}

char *dw_buf_extend(struct dw_buf *buf, size_t len)
{
    if (!make_room(buf, len)) {
        buf->failed = true;
        return NULL;
    }
    char *start = buf->data + buf->len;
    buf->len += len;
    buf->data[buf->len] = '\0';
    return start;
}

void dw_buf_add(struct dw_buf *buf, const void *bytes, size_t len)
{
    char *start = dw_buf_extend(buf, len);
    if (start && len > 0)
        memcpy(start, bytes, len);
}

void dw_buf_vprintf(struct dw_buf *buf, const char *format, va_list args)
{
    va_list measured;
    va_copy(measured, args);
    int len = vsnprintf(NULL, 0, format, measured);
    va_end(measured);
    if (len < 0) {
        buf->failed = true;
        return;
    }
    char *start = dw_buf_extend(buf, (size_t)len);
    if (start)
        vsnprintf(start, (size_t)len + 1, format, args);
}

void dw_buf_printf(struct dw_buf *buf, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    dw_buf_vprintf(buf, format, args);
    va_end(args);
}
