// config/toml.h: a TOML 1.0 reader that remembers where each value stood.
#pragma once

#include <stdint.h>

#include "base/arena.h"
#include "base/error.h"

enum dw_toml_kind {
    DW_TOML_TABLE,
    DW_TOML_ARRAY,
    DW_TOML_STRING,
    DW_TOML_INTEGER,
    DW_TOML_FLOAT,
    DW_TOML_BOOL,
    DW_TOML_DATETIME,
    DW_TOML_LOCAL_DATETIME,
    DW_TOML_LOCAL_DATE,
    DW_TOML_LOCAL_TIME,
};

struct dw_toml {
    enum dw_toml_kind kind;
    struct dw_str key; // Its name in its table. A NUL follows it, and follows `text`.
    const char *file;
    uint32_t line, column;
    struct dw_toml **items; // Of a table or an array, in source order.
    size_t count;
    struct dw_str text; // A string, or a date or time.
    int64_t integer;
    double real;
    bool truth;
};

// The tree lives in `arena`. An error starts with `file:line:col`.
struct dw_toml *dw_toml_parse(struct dw_arena *arena, const char *file, struct dw_str text,
                              struct dw_error *err);
// NULL if `table` is NULL or lacks the key.
struct dw_toml *dw_toml_get(const struct dw_toml *table, const char *key);
