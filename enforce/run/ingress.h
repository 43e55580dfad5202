// enforce/run/ingress.h: published ports. A helper process listens on the host, and connects to the
// box's loopback from inside its network namespace.
#pragma once

#include "enforce/box/box.h"

// Call it before any thread exists. `*helper` becomes a pidfd, or stays as it is if no port is
// published.
DW_MUST_CHECK bool dw_ingress_start(const struct dw_process_plan *process, const struct dw_box *box,
                                    int *helper, struct dw_error *err);
void dw_ingress_stop(int *helper);
