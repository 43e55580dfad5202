// enforce/hooks/tracer.h: follows every thread of every sandbox with ptrace.
//
// Tracing shows each exec before its program runs and each exit before the parent sees it, and lets
// a call that a signal broke off while it waited for a hook start again.
#pragma once

#include "enforce/hooks/loop.h"

DW_MUST_CHECK bool dw_tracer_attach(struct dw_sandbox *sandbox, const char *first_actor,
                                    struct dw_error *err);
// Handles what has happened so far. False once nothing is left to trace.
bool dw_tracer_poll(struct dw_host *host);
