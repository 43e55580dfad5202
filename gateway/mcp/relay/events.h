// gateway/mcp/relay/events.h: a reader of server-sent events. A zeroed one is ready to use.
#pragma once

#include "base/buf.h"

struct dw_events {
    struct dw_buf line, data;
    struct dw_buf last_id; // Where to resume.
    long retry;            // Milliseconds to wait first; 0 if the server has not said.
    bool foreign;          // The event is of a type other than "message".
    bool after_return, delivered;
};

// Consumes `in` up to the end of the next message, which is then in `data`. False once `in` is used
// up. An event longer than `limit` leaves `data.failed` set.
bool dw_events_next(struct dw_events *events, struct dw_str *in, size_t limit);
// Forgets a half-read event, for a new connection.
void dw_events_restart(struct dw_events *events);
void dw_events_free(struct dw_events *events);
