#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void append_clause(struct dw_error *err, const char *clause)
{
    size_t used = strlen(err->message);
    if (used + 3 > sizeof err->message)
        return;
    size_t len = strnlen(clause, sizeof err->message - used - 3);
    memcpy(err->message + used, ": ", 2);
    memcpy(err->message + used + 2, clause, len);
    err->message[used + 2 + len] = '\0';
}

void dw_error_set(struct dw_error *err, int code, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vsnprintf(err->message, sizeof err->message, format, args);
    va_end(args);
    err->code = code;
    if (code != 0) {
        char scratch[128];
        append_clause(err, strerror_r(code, scratch, sizeof scratch));
    }
}

void dw_error_wrap(struct dw_error *err, const char *format, ...)
{
    struct dw_error inner = *err;
    va_list args;
    va_start(args, format);
    vsnprintf(err->message, sizeof err->message, format, args);
    va_end(args);
    append_clause(err, inner.message);
}
