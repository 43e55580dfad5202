// enforce/egress/state.h: what the files of this folder share.
#pragma once

#include <pthread.h>

#include "config/egress/wire.h"
#include "enforce/egress/egress.h"

struct dw_egress {
    struct dw_arena arena;
    struct dw_gateway_setup setup;
    struct dw_epoch *epoch;
    int process_fd, control_fd, link_fd;
    struct dw_egress_hooks hooks;
    pthread_t thread;
    bool serving;
    _Atomic bool used; // The gateway has been given a connection.
    _Atomic bool stopping;
};

// Checks the secrets in the environment, and makes the routes' placeholders.
DW_MUST_CHECK bool dw_egress_prepare_secrets(struct dw_egress *egress, struct dw_error *err);

// Answers the gateway until the link closes. `err` then says why.
void dw_egress_answer_all(struct dw_egress *egress, struct dw_error *err);

// Carries out one step that concerns the judge, with `arena` for scratch.
void dw_egress_judge_step(struct dw_judge *judge, const struct dw_step *step,
                          struct dw_arena *arena, struct dw_verdict *verdict);
