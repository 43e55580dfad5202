// enforce/run/state.h: what the parts of a run share. Private to this folder.
//
// The main thread minds the operator's terminal, signals and limits. The hook thread serves the
// box. The gateway's link, the control socket and the history's writer have a thread each.
#pragma once

#include <pthread.h>

#include "enforce/hooks/serve.h"
#include "enforce/run/run.h"
#include "enforce/run/terminal.h"

// What other threads tell the main one.
enum dw_news {
    DW_NEWS_ENDED = 1 << 0,
    DW_NEWS_STOPPED = 1 << 1,
    DW_NEWS_GATEWAY_READY = 1 << 2,
    DW_NEWS_GATEWAY_FAILED = 1 << 3,
    DW_NEWS_TASK_LIMIT = 1 << 4,
};

struct dw_run {
    const struct dw_run_options *options;
    const struct dw_plan *plan;
    struct dw_arena arena; // Once threads run, it belongs to the control thread.
    struct dw_view *view;
    struct dw_egress *egress;
    struct dw_judge *judge;
    struct dw_control *control;
    struct dw_box box;
    struct dw_sandbox sandbox;
    struct dw_tracer tracer;
    struct dw_terminal terminal;
    int log_fd;  // Or -1.
    int ingress; // A pidfd, or -1.

    int news_bell; // An eventfd.
    _Atomic unsigned news;
    _Atomic unsigned unshown_denials;
    bool served; // The hook thread's result, and its error.
    struct dw_error serve_error, gateway_error;
    int limit_status; // The exit status, if a limit ended the run; else 0.
};

void dw_run_announce(struct dw_run *run, enum dw_news news);
// -1 if a message would garble the screen.
int dw_run_message_fd(const struct dw_run *run);
void dw_run_tell(struct dw_run *run, const char *level, const char *format, ...) DW_PRINTF(3, 4);

// Returns once one of `wanted` has been announced, and gives those that were. Meanwhile it relays
// the terminal, passes signals on and keeps the limits.
unsigned dw_run_attend(struct dw_run *run, unsigned wanted);
// Blocks the signals that dw_run_attend reads, in this thread and those that it makes.
void dw_run_block_signals(void);

// Both lists end in a NULL that `count` leaves out.
DW_MUST_CHECK bool dw_run_command_line(struct dw_run *run, struct dw_box_spec *spec,
                                       struct dw_error *err);
// Overwrites the operator's environment, which init would otherwise inherit.
void dw_run_wipe_environment(void);

// Adds a policy's interests to the sandbox's.
DW_MUST_CHECK bool dw_run_add_interest(struct dw_run *run, const struct dw_reach *reach,
                                       struct dw_error *err);
// The control socket's `accepts`; `context` is the run.
bool dw_run_accepts(void *context, const struct dw_policy *policy, struct dw_error *err);
