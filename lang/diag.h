// lang/diag.h: findings about source text, gathered so that one run reports them all.
#pragma once

#include <stdint.h>

#include "base/arena.h"
#include "base/buf.h"

struct dw_source {
    const char *name;
    struct dw_str text; // A NUL follows it, as the lexers' sentinel.
};

// Byte offsets. `source` is NULL for a finding that has no place.
struct dw_span {
    const struct dw_source *source;
    uint32_t start, end;
};

enum dw_severity { DW_SEVERITY_ERROR, DW_SEVERITY_WARNING, DW_SEVERITY_ADVICE };

struct dw_diag {
    enum dw_severity severity;
    const char *code; // Stable, or NULL.
    struct dw_span span;
    const char *message;
    const char *help; // Or NULL.
};

// A zeroed list is ready to use. It keeps what its spans point to, so it can be printed after
// whatever failed to load is gone.
struct dw_diags {
    struct dw_arena arena;
    struct dw_diag *items;
    size_t count;
    size_t errors, warnings; // These count findings that could not be stored, too.
};

void dw_diags_free(struct dw_diags *diags);

void dw_diag_add(struct dw_diags *diags, enum dw_severity severity, const char *code,
                 struct dw_span span, const char *format, ...) DW_PRINTF(5, 6);
#define dw_diag_error(diags, span, ...) \
    dw_diag_add((diags), DW_SEVERITY_ERROR, NULL, (span), __VA_ARGS__)
// Gives the newest finding its hint.
void dw_diag_help(struct dw_diags *diags, const char *format, ...) DW_PRINTF(2, 3);

// Every finding as `file:line:col: error: …` with its line, a caret and the hint.
void dw_diags_print(struct dw_buf *out, const struct dw_diags *diags);

// Reads a text file ("-" is stdin) as people save it. NULL, with a finding, if it cannot be read,
// is too large or is not text.
const struct dw_source *dw_source_read(struct dw_arena *arena, const char *path,
                                       struct dw_diags *diags);
const struct dw_source *dw_source_from_text(struct dw_arena *arena, const char *name,
                                            struct dw_str text, struct dw_diags *diags);
// A file of stdlib/, by its path below that folder. NULL if there is none.
const struct dw_source *dw_source_builtin(const char *name);
