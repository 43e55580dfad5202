// engine/provider/process.h: a provider's program, which answers each line with a line.
//
// It starts at the first question and serves all later ones. After any failure it is killed, so
// that a late reply cannot be taken for the answer to the next question.
#pragma once

#include <sys/types.h>

#include "base/buf.h"
#include "base/error.h"

enum { DW_PROVIDER_REPLY_MAX = 1 << 20 };

struct dw_process {
    struct dw_strings command;
    const char *directory; // Where it runs.
    int64_t timeout_ms;
    pid_t pid; // 0 unless it is running.
    int socket_fd;
};

// `line` ends in a newline. The reply replaces what `reply` holds.
DW_MUST_CHECK bool dw_process_ask(struct dw_process *process, struct dw_str line,
                                  struct dw_buf *reply, struct dw_error *err);
void dw_process_stop(struct dw_process *process);
