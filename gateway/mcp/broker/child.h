// gateway/mcp/broker/child.h: a process that the supervisor runs for the broker, in a sandbox.
#pragma once

#include "gateway/mcp/broker/broker.h"
#include "gateway/mcp/broker/port.h"

struct dw_child {
    struct dw_port input, output, errors;
    bool ended;
    int status;

    struct dw_broker *broker;
    struct dw_task *owner;
    json_int_t id;
    struct dw_child *prev, *next;
};

// `arguments` may be NULL.
struct dw_child *dw_child_start(struct dw_broker *broker, int process, json_t *arguments,
                                struct dw_task *owner, struct dw_error *err);
void dw_child_signal(struct dw_child *child, int signal_number);
// Kills it if it still runs, and sets `*slot` to NULL.
void dw_child_free(struct dw_child **slot);
void dw_child_ended(struct dw_broker *broker, json_int_t id, int status);

// For one that runs to its end: feeds it what is queued in `input`, then the end of the file, and
// keeps the first `limit` + 1 bytes of each output. True once it has ended and all is read.
bool dw_child_run(struct dw_child *child, size_t limit);
