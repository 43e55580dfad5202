// enforce/hooks/tracer.h: follows every thread of the box with ptrace.
//
// Tracing shows each exec before its program runs and each exit before the parent sees it, and lets
// a call that a signal broke off while it waited for a hook start again. All calls must come from
// one thread, which has no children of its own.
#pragma once

#include "enforce/hooks/call.h"

struct dw_tracer {
    struct dw_task *tasks;
    struct dw_sandbox *sandbox;
    struct dw_limits limits;
    _Atomic uint64_t ended_cpu_ms; // Used by processes that have ended; kept only under a limit.
    // What has become of the workload's first process.
    _Atomic bool ended;
    int status; // As a shell gives it.
    void (*on_stop)(void *context);
    void (*on_task_limit)(void *context);
    void *context;
};

DW_MUST_CHECK bool dw_tracer_attach(struct dw_tracer *tracer, const char *first_actor,
                                    struct dw_error *err);
// Handles what has happened so far. False once nothing is left to trace.
bool dw_tracer_poll(struct dw_tracer *tracer);
