// cli/scenario/play.h: plays a scenario against a policy, with no box and no side effects.
//
// Each step raises the events that the same act raises in a box, and is decided as a box decides.
#pragma once

#include "cli/scenario/script.h"
#include "config/plan.h"
#include "lang/box/reach.h"

// What all the scenarios of a file share.
struct dw_scenery {
    const struct dw_policy *policy;
    const struct dw_reach *reach;
    const struct dw_plan *plan; // Only the home and the sandboxes are read.
    bool *matched;              // For each rule, whether it has matched some request.
    struct dw_buf *trace;       // Gets a line for each event, unless it is NULL.
};

// The plan of a box with no config: an agent that may read and write `workspace`, which starts
// with `/` or `~`. It lives in `arena`, and is not to be freed.
struct dw_plan *dw_scenery_default_plan(struct dw_arena *arena, const char *home,
                                        const char *workspace);

// Starts from an empty history. False after adding an error for the first step that went wrong.
DW_MUST_CHECK bool dw_scenario_play(const struct dw_scenery *scenery,
                                    const struct dw_scenario *scenario, struct dw_diags *diags);
