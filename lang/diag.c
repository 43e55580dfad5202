#include "lang/diag.h"

#include <stdio.h>

#include "base/text.h"

enum { COMPARED_BYTES = 4096, MESSAGE_BYTES = 4096 };

void dw_diags_free(struct dw_diags *diags)
{
    dw_arena_free(&diags->arena);
    *diags = (struct dw_diags){ 0 };
}

const char *dw_severity_name(enum dw_severity severity)
{
    static const char *const names[] = { "error", "warning", "advice" };
    return names[severity];
}

// Addresses prove nothing, as a freed source's may be reused, and comparing whole files would
// make each finding cost its file's size.
static bool shows_the_same(const struct dw_source *kept, struct dw_span span)
{
    const struct dw_source *source = span.source;
    if (kept->text.len != source->text.len || strcmp(kept->name, source->name) != 0)
        return false;
    size_t from = span.start > COMPARED_BYTES ? span.start - COMPARED_BYTES : 0;
    size_t len = source->text.len - from;
    if (len > 2 * COMPARED_BYTES)
        len = 2 * COMPARED_BYTES;
    return len == 0 || memcmp(kept->text.data + from, source->text.data + from, len) == 0;
}

static struct dw_span keep_span(struct dw_diags *diags, struct dw_span span)
{
    if (!span.source)
        return (struct dw_span){ 0 };
    if (span.end > span.source->text.len)
        span.end = (uint32_t)span.source->text.len;
    if (span.start > span.end)
        span.start = span.end;

    for (size_t i = diags->kept_count; i-- > 0;) {
        if (shows_the_same(diags->kept[i], span))
            return (struct dw_span){ diags->kept[i], span.start, span.end };
    }
    const struct dw_source *copy = dw_source_copy(&diags->arena, span.source);
    const struct dw_source **slot =
        copy ? DW_PUSH(&diags->arena, diags->kept, diags->kept_count) : NULL;
    if (!slot)
        return (struct dw_span){ 0 };
    *slot = copy;
    return (struct dw_span){ copy, span.start, span.end };
}

// Errors have a quota of their own, so that a flood of warnings cannot hide one.
static bool has_room(const struct dw_diags *diags, enum dw_severity severity)
{
    size_t others = diags->count + diags->dropped - diags->errors;
    return (severity == DW_SEVERITY_ERROR ? diags->errors : others) < DW_DIAGS_MAX;
}

// A message may quote a name of any length, so it is cut.
DW_PRINTF(2, 0)
static const char *keep_message(struct dw_diags *diags, const char *format, va_list args)
{
    char text[MESSAGE_BYTES];
    int len = vsnprintf(text, sizeof text, format, args);
    if (len < 0)
        return NULL;
    struct dw_str message = dw_str_of(text);
    if (len >= MESSAGE_BYTES)
        message.len = dw_utf8_valid_prefix(message);
    return dw_arena_printf(&diags->arena, "%.*s%s", DW_STR_ARGS(message),
                           len >= MESSAGE_BYTES ? "…" : "");
}

void dw_diag_vadd(struct dw_diags *diags, enum dw_severity severity, const char *code,
                  struct dw_span span, const char *format, va_list args)
{
    const char *message = has_room(diags, severity) ? keep_message(diags, format, args) : NULL;
    struct dw_diag *diag = message ? DW_PUSH(&diags->arena, diags->items, diags->count) : NULL;
    diags->errors += severity == DW_SEVERITY_ERROR;
    diags->warnings += severity == DW_SEVERITY_WARNING;
    diags->newest_dropped = !diag;
    if (!diag) {
        diags->dropped++;
        return;
    }
    *diag = (struct dw_diag){
        .severity = severity,
        .code = code ? dw_arena_copy(&diags->arena, dw_str_of(code)) : NULL,
        .span = keep_span(diags, span),
        .message = message,
    };
}

void dw_diag_add(struct dw_diags *diags, enum dw_severity severity, const char *code,
                 struct dw_span span, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    dw_diag_vadd(diags, severity, code, span, format, args);
    va_end(args);
}

void dw_diag_help(struct dw_diags *diags, const char *format, ...)
{
    if (diags->count == 0 || diags->newest_dropped)
        return;
    va_list args;
    va_start(args, format);
    diags->items[diags->count - 1].help = keep_message(diags, format, args);
    va_end(args);
}

void dw_diag_suggest(struct dw_diags *diags, struct dw_str name)
{
    if (name.data)
        dw_diag_help(diags, "did you mean `%.*s`?", DW_STR_ARGS(name));
}

static size_t file_order(const struct dw_diags *diags, const struct dw_source *source)
{
    size_t order = 0;
    while (order < diags->kept_count && diags->kept[order] != source)
        order++;
    return order;
}

static bool comes_before(const struct dw_diags *diags, struct dw_span a, struct dw_span b)
{
    return a.source == b.source ? a.start < b.start
                                : file_order(diags, a.source) < file_order(diags, b.source);
}

static bool is_repeat(const struct dw_diag *a, const struct dw_diag *b)
{
    return a->span.source == b->span.source && a->span.start == b->span.start &&
           a->span.end == b->span.end && a->severity == b->severity &&
           strcmp(a->message, b->message) == 0;
}

// An insertion sort: it is stable, and findings are few and mostly in order.
void dw_diags_sort(struct dw_diags *diags, size_t first)
{
    size_t sorted = first;
    for (size_t i = first; i < diags->count; i++) {
        struct dw_diag diag = diags->items[i];
        size_t at = sorted;
        while (at > first && comes_before(diags, diag.span, diags->items[at - 1].span))
            at--;
        if (at > first && is_repeat(&diags->items[at - 1], &diag)) {
            diags->errors -= diag.severity == DW_SEVERITY_ERROR;
            diags->warnings -= diag.severity == DW_SEVERITY_WARNING;
            continue;
        }
        memmove(&diags->items[at + 1], &diags->items[at], (sorted++ - at) * sizeof diag);
        diags->items[at] = diag;
    }
    diags->count = sorted;
}
