// enforce/hooks/serve.h: the thread that serves a box's hooks.
#pragma once

#include "enforce/hooks/tracer.h"

// Starts the workload and serves it until its first process has ended and the rest are killed. Give
// this a thread of its own, as it takes over the thread's directory and umask. SIGCHLD must be
// blocked in every thread.
DW_MUST_CHECK bool dw_hooks_serve(struct dw_tracer *tracer, struct dw_error *err);
