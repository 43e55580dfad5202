// Each run as a chart with a lane for each process, above the table of its events.
#include "base/clock.h"
#include "cli/dwbox/page.h"
#include "engine/judge/wording.h"

enum { LANES = 30 }; // The processes after these share one.

// A stretch of the page's events, which lie newest first, so it is read backwards from `oldest`.
struct run {
    const struct dw_page *page;
    const struct dw_log_record *oldest;
    size_t count;
    const struct dw_log_record *lanes[LANES]; // The first event of each.
    struct dw_str programs[LANES];            // The last that each started.
    size_t lane_count;
    bool overflows;
};

static bool is_cause(const struct dw_page *page, int64_t id)
{
    for (size_t i = 0; i < page->denials.count; i++) {
        struct dw_value because = page->denials.items[i].because;
        for (size_t j = 0; j < because.len; j++) {
            if (dw_record_get(because.items[j], DW_STR("id")).number == id)
                return true;
        }
    }
    return false;
}

static const char *class_of(const struct dw_page *page, const struct dw_log_record *event)
{
    if (dw_entry_is_denial(event->entry))
        return "deny";
    if (is_cause(page, event->entry->id))
        return "cause";
    return dw_input_text(event->input, "host").len > 0 ? "net" : "other";
}

static size_t lane_of(const struct run *run, const struct dw_log_record *event)
{
    for (size_t i = 0; i < run->lane_count; i++) {
        const struct dw_log_record *first = run->lanes[i];
        if (first->entry->pid == event->entry->pid &&
            dw_str_equal(first->sandbox, event->sandbox) &&
            (event->entry->pid > 0 || dw_str_equal(first->actor, event->actor)))
            return i;
    }
    return LANES;
}

static bool starts_program(const struct dw_entry *entry)
{
    return entry->kind == DW_ENTRY_REQUEST && dw_str_is(entry->action, "shell:spawn");
}

static void assign_lanes(struct run *run)
{
    for (size_t i = 0; i < run->count; i++) {
        const struct dw_log_record *event = run->oldest - i;
        if (event->entry->kind == DW_ENTRY_NOTE)
            continue;
        size_t lane = lane_of(run, event);
        if (lane == LANES && run->lane_count < LANES) {
            lane = run->lane_count++;
            run->lanes[lane] = event;
            run->programs[lane] = event->actor;
        }
        if (lane == LANES)
            run->overflows = true;
        else if (starts_program(event->entry) && !dw_entry_is_denial(event->entry))
            run->programs[lane] = event->entry->target;
    }
}

static void add_process(struct dw_buf *out, struct dw_str program,
                        const struct dw_log_record *event)
{
    dw_html_text(out, program);
    if (event->entry->pid > 0)
        dw_buf_printf(out, " <span class=dim>%lld</span>", (long long)event->entry->pid);
    if (event->sandbox.len > 0 && !dw_str_is(event->sandbox, "agent")) {
        dw_buf_add_text(out, " in ");
        dw_html_text(out, event->sandbox);
    }
}

static double seconds_into(const struct run *run, const struct dw_log_record *event)
{
    return ((double)event->entry->tick - (double)run->oldest->entry->tick) / (double)DW_SECOND;
}

static double duration(const struct run *run)
{
    return seconds_into(run, run->oldest - (run->count - 1));
}

static void add_lane(struct dw_buf *out, const struct run *run, size_t lane)
{
    dw_buf_add_text(out, "<div>");
    if (lane < LANES)
        add_process(out, run->programs[lane], run->lanes[lane]);
    else
        dw_buf_add_text(out, "the other processes");
    dw_buf_add_text(out, "</div><div class=lane>");
    for (size_t i = 0; i < run->count; i++) {
        const struct dw_log_record *event = run->oldest - i;
        if (event->entry->kind == DW_ENTRY_NOTE || lane_of(run, event) != lane)
            continue;
        double share = duration(run) > 0 ? seconds_into(run, event) / duration(run) : 0;
        dw_buf_printf(out, "<a class=%s href=#r%lld tabindex=-1 style=\"left:%.2f%%\" title=\"",
                      class_of(run->page, event), (long long)event->entry->id, 100 * share);
        dw_html_text(out, event->entry->action);
        dw_buf_add_char(out, ' ');
        dw_html_text(out, event->entry->target);
        dw_buf_add_text(out, "\"></a>");
    }
    dw_buf_add_text(out, "</div>\n");
}

static void add_row(struct dw_buf *out, const struct run *run, const struct dw_log_record *event)
{
    const struct dw_entry *entry = event->entry;
    dw_buf_printf(out,
                  "<tr id=r%lld><td class=n>%lld<td class=n>%.3f<td class=\"w %s\">%s<td class=w>",
                  (long long)entry->id, (long long)entry->id, seconds_into(run, event),
                  class_of(run->page, event), dw_log_headline(entry));
    dw_html_text(out, entry->action);
    dw_buf_add_text(out, "<td>");
    dw_autobuf struct dw_buf text = { 0 };
    struct dw_str command = dw_input_text(event->input, "command");
    dw_buf_add_str(&text, starts_program(entry) && command.len > 0 ? command : entry->target);
    dw_log_particulars(&text, event);
    dw_html_text(out, dw_buf_str(&text));
    out->failed |= text.failed;
    if (entry->count > 1)
        dw_buf_printf(out, " <span class=dim>&times;%lld</span>", (long long)entry->count);
    dw_buf_add_text(out, "<td>");
    add_process(out, event->actor, event);
    dw_buf_add_char(out, '\n');
}

static void add_run(struct dw_buf *out, struct run *run)
{
    char time[DW_TIME_TEXT];
    dw_buf_printf(out, "<h3>From %s, for %.2f s</h3>\n<div class=lanes>\n",
                  dw_time_text(time, run->oldest->entry->time, 0), duration(run));
    assign_lanes(run);
    for (size_t lane = 0; lane < run->lane_count + run->overflows; lane++)
        add_lane(out, run, lane);
    dw_buf_add_text(out, "</div>\n<div class=scroll><table><tr><th class=n>Record<th class=n>Second"
                         "<th>Result<th>Action<th>Target<th class=p>Process\n");
    for (size_t i = 0; i < run->count; i++)
        add_row(out, run, run->oldest - i);
    dw_buf_add_text(out, "</table></div>\n");
}

void dw_page_write_timeline(struct dw_buf *out, const struct dw_page *page)
{
    const struct dw_records *events = &page->events;
    dw_buf_add_text(out, "<h2 id=timeline>Timeline</h2>\n<p class=dim>The newest run comes first. "
                         "<span class=deny>&#9646; denied</span> &nbsp; "
                         "<span class=cause>&#9646; behind a denial</span> &nbsp; "
                         "<span class=net>&#9646; network</span> &nbsp; "
                         "<span class=other>&#9646; other</span></p>\n");
    for (size_t i = 0, count = 1; i < events->count; i++, count++) {
        if (i + 1 < events->count && !dw_entry_is_note(events->items[i].entry, DW_NOTE_STARTED))
            continue;
        add_run(out, &(struct run){ .page = page, .oldest = &events->items[i], .count = count });
        count = 0;
    }
    if (events->left_out > 0)
        dw_buf_printf(out,
                      "<p class=dim>%zu older records are left out; <code>dwbox log</code> "
                      "has them.</p>\n",
                      events->left_out);
}
