// base/error.h: how library code reports failure. Only the programs print.
#pragma once

#include <stdbool.h>

#include "base/cleanup.h"

enum { DW_ERROR_MAX = 2048 };

// Holds its own text, so that running out of memory can be reported too.
struct dw_error {
    int code; // An errno value, or 0.
    char message[DW_ERROR_MAX];
};

// A non-zero `code` adds ": " and its description to the message.
void dw_error_set(struct dw_error *err, int code, const char *format, ...) DW_PRINTF(3, 4);
// Puts the text and ": " before the message that `err` already holds.
void dw_error_wrap(struct dw_error *err, const char *format, ...) DW_PRINTF(2, 3);

static inline bool dw_false(void)
{
    return false;
}

// Macros, so that static analysis sees that the result is false.
#define dw_fail(err, code, ...) (dw_error_set((err), (code), __VA_ARGS__), dw_false())
#define dw_fail_wrap(err, ...) (dw_error_wrap((err), __VA_ARGS__), dw_false())
#define dw_fail_memory(err) dw_fail((err), ENOMEM, "out of memory")
