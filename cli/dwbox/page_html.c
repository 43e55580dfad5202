// The page around the timeline. It has no script and loads nothing, and its header forbids both.
#include "base/text.h"
#include "cli/dwbox/page.h"
#include "engine/judge/wording.h"

void dw_html_text(struct dw_buf *out, struct dw_str text)
{
    enum { TEXT_MAX = 4200 };
    dw_autobuf struct dw_buf plain = { 0 };
    struct dw_str start;
    if (text.len > TEXT_MAX && dw_str_take(&text, TEXT_MAX, &start)) {
        dw_text_escape(&plain, start);
        dw_buf_add_text(&plain, "...");
    } else {
        dw_text_escape(&plain, text);
    }
    out->failed |= plain.failed;
    for (size_t i = 0; i < plain.len; i++) {
        if (strchr("<>&\"'", plain.data[i]))
            dw_buf_printf(out, "&#%d;", plain.data[i]);
        else
            dw_buf_add_char(out, plain.data[i]);
    }
}

static void add_between(struct dw_buf *out, const char *before, struct dw_str text,
                        const char *after)
{
    if (text.len == 0)
        return;
    dw_buf_add_text(out, before);
    dw_html_text(out, text);
    dw_buf_add_text(out, after);
}

static void add_total(struct dw_buf *out, const char *section, int64_t count, const char *thing)
{
    dw_buf_printf(out, "<a href=#%s><b>%lld</b>%s%s</a>", section, (long long)count, thing,
                  count == 1 ? "" : "s");
}

static void add_header(struct dw_buf *out, const struct dw_page *page)
{
    dw_buf_add_text(out, "<!doctype html>\n<html lang=en>\n<meta charset=utf-8>\n"
                         "<meta http-equiv=Content-Security-Policy "
                         "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
                         "<meta name=viewport content=\"width=device-width\">\n");
    add_between(out, "<title>dwbox: ", dw_str_of(page->title), "</title>\n");
    dw_buf_printf(out, "<style>\n%s</style>\n", dw_page_style);
    add_between(out, "<h1>dwbox: ", dw_str_of(page->title), "</h1>\n");
    char first[DW_TIME_TEXT], last[DW_TIME_TEXT];
    if (page->events.count > 0)
        dw_buf_printf(out, "<p class=dim>%s to %s</p>\n", dw_time_text(first, page->first_time, 0),
                      dw_time_text(last, page->last_time, 0));
    dw_buf_printf(out, "<nav class=totals><a href=#denials><b%s>%lld</b>denied</a>",
                  page->denied > 0 ? " class=deny" : "", (long long)page->denied);
    add_total(out, "hosts", (int64_t)page->hosts.count, "host");
    add_total(out, "files", (int64_t)page->files.count, "file");
    add_total(out, "timeline", page->programs, "program");
    add_total(out, "timeline", page->runs, "run");
    dw_buf_add_text(out, "</nav>\n");
}

// Links the text to the record's row, if the timeline has one.
static void add_link(struct dw_buf *out, const struct dw_page *page, int64_t id, struct dw_str text)
{
    bool shown = false;
    for (size_t i = 0; !shown && i < page->events.count; i++)
        shown = page->events.items[i].entry->id == id;
    if (shown)
        dw_buf_printf(out, "<a href=#r%lld>", (long long)id);
    dw_html_text(out, text);
    dw_buf_add_text(out, shown ? "</a>" : "");
}

static void add_rule(struct dw_buf *out, const struct dw_entry *entry)
{
    add_between(out, "<details><summary>Rule <code>", entry->rule, "</code></summary>");
    add_between(out, "<p>", entry->reason, "</p>");
    struct dw_str text = entry->rule_text;
    dw_buf_add_text(out, text.len > 0 ? "<pre>" : "");
    dw_autobuf struct dw_buf plain = { 0 };
    for (struct dw_str line; dw_str_split(&text, '\n', &line);) {
        dw_buf_clear(&plain);
        dw_log_source_line(&plain, line);
        dw_html_text(out, dw_buf_str(&plain));
        dw_buf_add_text(out, text.len > 0 ? "\n" : "</pre>");
    }
    dw_buf_add_text(out, "</details>");
}

static void add_denial(struct dw_buf *out, const struct dw_page *page,
                       const struct dw_log_record *denial)
{
    const struct dw_entry *entry = denial->entry;
    add_between(out, "<article><p><b>", entry->action, "</b>");
    add_between(out, " <code>", entry->target, "</code>");
    add_between(out, " by <code>", denial->actor, "</code>");
    char time[DW_TIME_TEXT];
    dw_buf_add_text(out, " at ");
    add_link(out, page, entry->id, dw_str_of(dw_time_text(time, entry->time, 0)));
    if (entry->count > 1)
        dw_buf_printf(out, ", %lld times", (long long)entry->count);
    if (entry->flags & DW_ENTRY_LOG_ONLY)
        dw_buf_add_text(out, ", let through in log-only mode");
    dw_buf_add_text(out, "</p>");
    for (size_t i = 0; i < denial->because.len; i++) {
        struct dw_value earlier = denial->because.items[i];
        dw_autobuf struct dw_buf text = { 0 };
        dw_word_earlier_event(&text, earlier);
        dw_buf_add_text(out, "<p class=because>Because of ");
        add_link(out, page, dw_record_get(earlier, DW_STR("id")).number, dw_buf_str(&text));
        dw_buf_add_text(out, "</p>");
    }
    add_rule(out, entry);
    dw_buf_add_text(out, "</article>\n");
}

static void add_denials(struct dw_buf *out, const struct dw_page *page)
{
    dw_buf_add_text(out, "<h2 id=denials>Denials</h2>\n");
    if (page->denials.count == 0)
        dw_buf_add_text(out, "<p class=dim>Nothing was denied.</p>\n");
    for (size_t i = 0; i < page->denials.count; i++)
        add_denial(out, page, &page->denials.items[i]);
    if (page->denials.left_out > 0)
        dw_buf_printf(out,
                      "<p class=dim>%zu older denials are left out; <code>dwbox log --denied"
                      "</code> has them.</p>\n",
                      page->denials.left_out);
}

static void add_targets(struct dw_buf *out, const struct dw_targets *targets, const char *columns)
{
    if (targets->count == 0) {
        dw_buf_add_text(out, "<p class=dim>None is in the log.</p>\n");
        return;
    }
    dw_buf_printf(out, "<div class=\"scroll short\"><table><tr>%s<th class=n>Denied\n", columns);
    for (size_t i = 0; i < targets->count && i < DW_PAGE_TARGETS; i++) {
        const struct dw_target *target = targets->items[i];
        dw_buf_add_text(out, "<tr><td>");
        dw_html_text(out, target->name);
        dw_buf_printf(out, "<td class=n>%lld<td class=n>%lld<td class=\"n%s\">%lld\n",
                      (long long)target->uses[0], (long long)target->uses[1],
                      target->denials > 0 ? " deny" : "", (long long)target->denials);
    }
    dw_buf_add_text(out, "</table></div>\n");
    if (targets->count > DW_PAGE_TARGETS)
        dw_buf_printf(out, "<p class=dim>%zu less used ones are left out.</p>\n",
                      targets->count - DW_PAGE_TARGETS);
}

void dw_page_write(struct dw_buf *out, const struct dw_page *page)
{
    add_header(out, page);
    add_denials(out, page);
    dw_buf_add_text(out, "<h2 id=hosts>Hosts</h2>\n");
    add_targets(out, &page->hosts, "<th>Host<th class=n>Connections<th class=n>Requests");
    dw_buf_add_text(out,
                    "<h2 id=files>Files</h2>\n<p class=dim>Without <code>--audit all</code>, the "
                    "log has only the calls that rules needed to see.</p>\n");
    add_targets(out, &page->files, "<th>Path<th class=n>Reads<th class=n>Changes");
    dw_page_write_timeline(out, page);
    dw_buf_add_text(out, "</html>\n");
}
