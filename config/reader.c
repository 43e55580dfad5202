#include "config/reader.h"

#include <inttypes.h>

#include "base/text.h"

enum { LONGEST_SHOWN_KEY = 80 };

static const char *const kind_names[] = {
    [DW_TOML_TABLE] = "a table",
    [DW_TOML_ARRAY] = "an array",
    [DW_TOML_STRING] = "a string",
    [DW_TOML_INTEGER] = "a whole number",
    [DW_TOML_FLOAT] = "a decimal number",
    [DW_TOML_BOOL] = "true or false",
    [DW_TOML_DATETIME] = "a date and time",
    [DW_TOML_LOCAL_DATETIME] = "a date and time",
    [DW_TOML_LOCAL_DATE] = "a date",
    [DW_TOML_LOCAL_TIME] = "a time",
};

static void add_key(struct dw_buf *out, struct dw_str key)
{
    static const char bare[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-";
    const char *quote = key.len > 0 && strspn(key.data, bare) == key.len ? "" : "\"";
    bool cut = key.len > LONGEST_SHOWN_KEY;
    dw_buf_add_text(out, quote);
    dw_text_escape(out, (struct dw_str){ key.data, cut ? LONGEST_SHOWN_KEY : key.len });
    dw_buf_printf(out, "%s%s", cut ? "..." : "", quote);
}

void dw_toml_name(struct dw_buf *out, const struct dw_toml *node)
{
    const struct dw_toml *parent = node->parent;
    if (!parent)
        return;
    dw_toml_name(out, parent);
    if (parent->kind == DW_TOML_ARRAY) {
        size_t at = 0;
        while (at < parent->count && parent->items[at] != node)
            at++;
        dw_buf_printf(out, "[%zu]", at);
        return;
    }
    if (parent->parent)
        dw_buf_add_char(out, '.');
    add_key(out, node->key);
}

// Only a newline that the format itself holds starts a hint; one from an argument is escaped.
static void add_escaped(struct dw_buf *out, struct dw_str text, bool has_hint)
{
    const char *split = has_hint ? memrchr(text.data, '\n', text.len) : NULL;
    if (split) {
        size_t before = (size_t)(split - text.data);
        dw_text_escape(out, (struct dw_str){ text.data, before });
        dw_buf_add_char(out, '\n');
        text = (struct dw_str){ split + 1, text.len - before - 1 };
    }
    dw_text_escape(out, text);
}

void dw_toml_error(struct dw_error *err, const struct dw_toml *node, bool at_key,
                   const char *format, ...)
{
    dw_autobuf struct dw_buf raw = { 0 };
    va_list args;
    va_start(args, format);
    dw_buf_vprintf(&raw, format, args);
    va_end(args);

    dw_autobuf struct dw_buf message = { 0 };
    dw_toml_name(&message, node);
    if (node->parent)
        dw_buf_add_text(&message, ": ");
    add_escaped(&message, dw_buf_str(&raw), strchr(format, '\n') != NULL);
    bool has_key = node->key_span.end > node->key_span.start;
    dw_toml_report(err, node->file, at_key && has_key ? node->key_span : node->span,
                   dw_buf_text(&message));
}

// Returns the index of `word`, or else -1 with a hint in `hint`.
static int find_word(struct dw_str word, const char *const *words, struct dw_buf *hint)
{
    for (int i = 0; words[i]; i++) {
        if (dw_str_is(word, words[i]))
            return i;
    }
    struct dw_nearest nearest = { .wanted = word };
    for (size_t i = 0; words[i]; i++)
        dw_nearest_offer(&nearest, dw_str_of(words[i]));
    if (nearest.best.data) {
        dw_buf_printf(hint, "did you mean `%s`?", nearest.best.data);
        return -1;
    }
    for (size_t i = 0; words[i]; i++)
        dw_buf_printf(hint, "%s`%s`", i == 0 ? "expected one of " : ", ", words[i]);
    return -1;
}

bool dw_read_keys(const struct dw_toml *table, const char *const *known, struct dw_error *err)
{
    dw_autobuf struct dw_buf hint = { 0 };
    for (size_t i = 0; i < dw_toml_count(table); i++) {
        if (find_word(table->items[i]->key, known, &hint) < 0)
            return dw_fail_key(err, table->items[i], "unknown key\n%s", dw_buf_text(&hint));
    }
    return true;
}

bool dw_expect_kind(const struct dw_toml *node, enum dw_toml_kind kind, struct dw_error *err)
{
    if (node->kind == kind)
        return true;
    const char *found = node->kind == DW_TOML_BOOL ? "a boolean" : kind_names[node->kind];
    if (kind == DW_TOML_ARRAY && node->kind == DW_TOML_STRING)
        return dw_fail_value(err, node, "expected an array, found a string\nput it in brackets");
    return dw_fail_value(err, node, "expected %s, found %s", kind_names[kind], found);
}

bool dw_expect_string(const struct dw_toml *node, struct dw_error *err)
{
    if (!dw_expect_kind(node, DW_TOML_STRING, err))
        return false;
    if (strlen(node->text.data) != node->text.len)
        return dw_fail_value(err, node, "the string holds a NUL character");
    return true;
}

bool dw_expect_table(const struct dw_toml *node, struct dw_error *err)
{
    if (!dw_expect_kind(node, DW_TOML_TABLE, err))
        return false;
    for (size_t i = 0; i < node->count; i++) {
        if (strlen(node->items[i]->key.data) != node->items[i]->key.len)
            return dw_fail_key(err, node->items[i], "the key holds a NUL character");
    }
    return true;
}

static bool expect(const struct dw_toml *node, enum dw_toml_kind kind, struct dw_error *err)
{
    if (kind == DW_TOML_STRING)
        return dw_expect_string(node, err);
    return kind == DW_TOML_TABLE ? dw_expect_table(node, err) : dw_expect_kind(node, kind, err);
}

bool dw_read_string(const struct dw_toml *table, const char *key, const char **out,
                    struct dw_error *err)
{
    const struct dw_toml *node = dw_toml_get(table, key);
    if (!node)
        return true;
    if (!dw_expect_string(node, err))
        return false;
    *out = node->text.data;
    return true;
}

bool dw_read_bool(const struct dw_toml *table, const char *key, bool *out, struct dw_error *err)
{
    const struct dw_toml *node = dw_toml_get(table, key);
    if (!node)
        return true;
    if (!dw_expect_kind(node, DW_TOML_BOOL, err))
        return false;
    *out = node->truth;
    return true;
}

bool dw_read_integer(const struct dw_toml *table, const char *key, int64_t least, int64_t most,
                     int64_t *out, struct dw_error *err)
{
    const struct dw_toml *node = dw_toml_get(table, key);
    if (!node)
        return true;
    if (!dw_expect_kind(node, DW_TOML_INTEGER, err))
        return false;
    if (node->integer < least || node->integer > most)
        return dw_fail_value(err, node, "must be from %" PRId64 " to %" PRId64, least, most);
    *out = node->integer;
    return true;
}

bool dw_read_choice(const struct dw_toml *table, const char *key, const char *const *choices,
                    size_t *out, struct dw_error *err)
{
    const struct dw_toml *node = dw_toml_get(table, key);
    if (!node)
        return true;
    if (!dw_expect_string(node, err))
        return false;
    dw_autobuf struct dw_buf hint = { 0 };
    int index = find_word(node->text, choices, &hint);
    if (index < 0)
        return dw_fail_value(err, node, "unknown value\n%s", dw_buf_text(&hint));
    *out = (size_t)index;
    return true;
}

bool dw_read_table(const struct dw_toml *table, const char *key, const struct dw_toml **out,
                   struct dw_error *err)
{
    const struct dw_toml *node = dw_toml_get(table, key);
    if (!node)
        return true;
    if (!dw_expect_table(node, err))
        return false;
    *out = node;
    return true;
}

bool dw_read_array(const struct dw_toml *table, const char *key, enum dw_toml_kind kind,
                   const struct dw_toml **out, struct dw_error *err)
{
    const struct dw_toml *node = dw_toml_get(table, key);
    if (!node)
        return true;
    if (!dw_expect_kind(node, DW_TOML_ARRAY, err))
        return false;
    for (size_t i = 0; i < node->count; i++) {
        if (!expect(node->items[i], kind, err))
            return false;
    }
    *out = node;
    return true;
}

bool dw_read_strings(struct dw_arena *arena, const struct dw_toml *table, const char *key,
                     struct dw_strings *out, struct dw_error *err)
{
    const struct dw_toml *array = NULL;
    if (!dw_read_array(table, key, DW_TOML_STRING, &array, err))
        return false;
    for (size_t i = 0; i < dw_toml_count(array); i++) {
        if (!dw_strings_push(arena, out, array->items[i]->text.data))
            return dw_fail_memory(err);
    }
    return true;
}

bool dw_require_key(const struct dw_toml *table, const char *key, struct dw_error *err)
{
    return dw_toml_get(table, key) || dw_fail_key(err, table, "the key `%s` is missing", key);
}
