// enforce/run/tools.h: `[tool.<n>]` programs, each start of which gets a sibling sandbox.
#pragma once

#include "enforce/hooks/host.h"

// The service and what it refers to live in `arena`. False if memory runs out.
DW_MUST_CHECK bool dw_tool_service(struct dw_arena *arena, struct dw_host *host,
                                   const struct dw_process_plan *process,
                                   struct dw_service *service);
