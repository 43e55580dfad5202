// engine/judge/event.h: a box's request or outcome as the event that rules see.
#pragma once

#include "engine/store/entry.h"
#include "lang/box/vocabulary.h"
#include "lang/event.h"

enum { DW_EVENT_KINDS = DW_ENTRY_NOTE };

// What tells one event from another.
struct dw_happening {
    enum dw_action action;
    enum dw_entry_kind kind;
    int64_t id, tick, request;
    struct dw_value input, output;
};

// The event points into the frame, so a frame must not move.
struct dw_event_frame {
    struct dw_event event;
    struct dw_field logged[5];
    char request_id[16];
};

void dw_event_frame_fill(struct dw_event_frame *frame, const struct dw_happening *happening);

struct dw_str dw_action_name(enum dw_action action);
// DW_ACTION_COUNT if there is none of that name.
enum dw_action dw_action_named(struct dw_str name);

static inline bool dw_action_is_network(enum dw_action action)
{
    return action == DW_ACTION_NET_CONNECT || action == DW_ACTION_HTTP_REQUEST ||
           action == DW_ACTION_WEBSOCKET_CONNECT;
}
