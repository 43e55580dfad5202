#include "gateway/mcp/relay/events.h"

static void take_field(struct dw_events *events)
{
    struct dw_str value = dw_buf_str(&events->line), name = { 0 }, space;
    dw_str_split(&value, ':', &name);
    if (dw_str_starts(value, DW_STR(" ")))
        dw_str_take(&value, 1, &space);
    events->data.failed |= events->line.failed;
    if (dw_str_is(name, "data")) {
        dw_buf_add_text(&events->data, events->data.len ? "\n" : "");
        dw_buf_add_str(&events->data, value);
    } else if (dw_str_is(name, "event")) {
        events->foreign = value.len > 0 && !dw_str_is(value, "message");
    } else if (dw_str_is(name, "id") && !memchr(value.data, '\0', value.len)) {
        dw_buf_clear(&events->last_id);
        dw_buf_add_str(&events->last_id, value);
    } else if (dw_str_is(name, "retry")) {
        events->retry = strtol(value.data, NULL, 10);
    }
}

// True if the line ends a message.
static bool take_line(struct dw_events *events)
{
    bool ends = events->line.len == 0 && !events->line.failed;
    if (!ends)
        take_field(events);
    dw_buf_clear(&events->line);
    if (ends && !events->foreign && (events->data.len > 0 || events->data.failed))
        return true;
    if (ends)
        dw_events_restart(events);
    return false;
}

bool dw_events_next(struct dw_events *events, struct dw_str *in, size_t limit)
{
    if (events->delivered)
        dw_events_restart(events);
    events->line.limit = events->data.limit = limit;
    for (struct dw_str piece = { 0 }, end = { 0 }; !events->delivered && in->len > 0;) {
        size_t len = 0;
        while (len < in->len && in->data[len] != '\n' && in->data[len] != '\r')
            len++;
        dw_str_take(in, len, &piece);
        dw_buf_add_str(&events->line, piece);
        bool pairs = events->after_return && len == 0 && in->data[0] == '\n';
        bool ends = dw_str_take(in, 1, &end);
        events->delivered = ends && !pairs && take_line(events);
        events->after_return = ends && end.data[0] == '\r';
    }
    return events->delivered;
}

void dw_events_restart(struct dw_events *events)
{
    dw_buf_clear(&events->line);
    dw_buf_clear(&events->data);
    events->foreign = events->delivered = false;
}

void dw_events_free(struct dw_events *events)
{
    dw_buf_free(&events->line);
    dw_buf_free(&events->data);
    dw_buf_free(&events->last_id);
}
