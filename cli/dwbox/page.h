// cli/dwbox/page.h: what `dwbox report` gathers from the log, and the page that it makes of it.
#pragma once

#include "cli/dwbox/log_record.h"

// A browser must stay quick on a log of millions of records.
enum { DW_PAGE_EVENTS = 5000, DW_PAGE_DENIALS = 300, DW_PAGE_TARGETS = 300 };

// A host or a file. `uses` are connections and requests, or reads and changes.
struct dw_target {
    struct dw_str name;
    int64_t uses[2], denials;
};

struct dw_targets {
    struct dw_target **items; // The most denied first, then the most used.
    size_t count;
    void *by_name;
};

struct dw_records {
    struct dw_log_record *items; // Newest first.
    size_t count;
    size_t left_out;
};

struct dw_page {
    struct dw_arena arena;
    const char *title;
    int64_t first_time, last_time;
    int64_t runs, programs, denied;
    struct dw_targets hosts, files;
    struct dw_records denials, events;
};

// Fills a zeroed page from the records since that time. Free it even on failure.
DW_MUST_CHECK bool dw_page_gather(struct dw_page *page, struct dw_store *store, int64_t since,
                                  struct dw_error *err);
void dw_page_free(struct dw_page *page);

void dw_page_write(struct dw_buf *out, const struct dw_page *page);

// The page's parts.
extern const char dw_page_style[];
// Escaped for a terminal, then for HTML, so it is safe in text and in a quoted attribute.
void dw_html_text(struct dw_buf *out, struct dw_str text);
void dw_page_write_timeline(struct dw_buf *out, const struct dw_page *page);
