// config/reader.h: typed reads from TOML tables, with errors that point into the file.
//
// Every key is optional: when `table` is NULL or lacks `key`, a read succeeds and leaves `*out`
// as it was, so set the default first. Results borrow from the tree.
#pragma once

#include "base/buf.h"
#include "config/toml.h"

// The message is prefixed with the place and the dotted name of `node`. What follows a newline in
// `format` is a hint. Control characters in the arguments are escaped.
void dw_toml_error(struct dw_error *err, const struct dw_toml *node, bool at_key,
                   const char *format, ...) DW_PRINTF(4, 5);
#define dw_fail_value(err, node, ...) (dw_toml_error((err), (node), false, __VA_ARGS__), dw_false())
#define dw_fail_key(err, node, ...) (dw_toml_error((err), (node), true, __VA_ARGS__), dw_false())

// Appends the name of `node` from the root, such as `agent.ingress[0].port`.
void dw_toml_name(struct dw_buf *out, const struct dw_toml *node);

// A NULL-terminated list of words, for dw_read_keys and dw_read_choice.
#define DW_WORDS(...) ((const char *const[]){ __VA_ARGS__, NULL })

// Fails on the first key of `table` that is not in `known`, naming the nearest that is.
DW_MUST_CHECK bool dw_read_keys(const struct dw_toml *table, const char *const *known,
                                struct dw_error *err);

DW_MUST_CHECK bool dw_expect_kind(const struct dw_toml *node, enum dw_toml_kind kind,
                                  struct dw_error *err);
// A string with no NUL in it, so that `node->text.data` is a whole C string.
DW_MUST_CHECK bool dw_expect_string(const struct dw_toml *node, struct dw_error *err);
// A table none of whose keys holds a NUL.
DW_MUST_CHECK bool dw_expect_table(const struct dw_toml *node, struct dw_error *err);

DW_MUST_CHECK bool dw_read_string(const struct dw_toml *table, const char *key, const char **out,
                                  struct dw_error *err);
DW_MUST_CHECK bool dw_read_bool(const struct dw_toml *table, const char *key, bool *out,
                                struct dw_error *err);
DW_MUST_CHECK bool dw_read_integer(const struct dw_toml *table, const char *key, int64_t least,
                                   int64_t most, int64_t *out, struct dw_error *err);
// A string that is one of `choices`; `*out` becomes its index.
DW_MUST_CHECK bool dw_read_choice(const struct dw_toml *table, const char *key,
                                  const char *const *choices, size_t *out, struct dw_error *err);
DW_MUST_CHECK bool dw_read_table(const struct dw_toml *table, const char *key,
                                 const struct dw_toml **out, struct dw_error *err);
// An array whose items are all of `kind`, and pass dw_expect_string or dw_expect_table.
DW_MUST_CHECK bool dw_read_array(const struct dw_toml *table, const char *key,
                                 enum dw_toml_kind kind, const struct dw_toml **out,
                                 struct dw_error *err);
// Appends an array of strings to `out`.
DW_MUST_CHECK bool dw_read_strings(struct dw_arena *arena, const struct dw_toml *table,
                                   const char *key, struct dw_strings *out, struct dw_error *err);
// Fails unless `table` has `key`.
DW_MUST_CHECK bool dw_require_key(const struct dw_toml *table, const char *key,
                                  struct dw_error *err);

// For loops over a table or an array that may be absent.
static inline size_t dw_toml_count(const struct dw_toml *node)
{
    return node ? node->count : 0;
}
