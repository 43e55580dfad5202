// cli/scenario/stage.h: one scenario while it is played.
#pragma once

#include "cli/scenario/play.h"
#include "engine/engine.h"

struct dw_staged_request {
    enum dw_action action;
    struct dw_value input;
    bool granted;
    int64_t id; // Set when it is decided.
};

// A program that has started: its shell:spawn, and perhaps its shell:exec.
struct dw_staged_program {
    struct dw_staged_request requests[2];
    size_t count;
    struct dw_staged_program *earlier;
};

struct dw_stage {
    const struct dw_scenery *scenery;
    struct dw_engine *engine;
    struct dw_arena kept, scratch; // The second lasts for one step.
    int64_t tick, events;
    struct dw_staged_program *running;
    struct dw_error fault; // Its message is empty unless the scenario cannot go on.

    // Of the step being played:
    const struct dw_scenario_step *step;
    const struct dw_process_plan *sandbox;
    const char *actor;
    bool denied;
    enum dw_action denied_action;
    struct dw_strings deciders; // The names of all that allowed it, or of all that denied it.
};

// Appends and decides one request, or two that are names of one act. False if it is denied.
bool dw_stage_decide(struct dw_stage *stage, struct dw_staged_request *requests, size_t count);
// `field` and `value` are the output, if there is one.
void dw_stage_respond(struct dw_stage *stage, const struct dw_staged_request *request,
                      const char *field, struct dw_value value);
void dw_stage_fail(struct dw_stage *stage, const struct dw_staged_request *request);
// Denies the step whatever the rules say, and returns false.
bool dw_stage_refuse(struct dw_stage *stage, enum dw_action action);

// A record of the fields, with the step's `actor` and `sandbox`.
struct dw_value dw_stage_input(struct dw_stage *stage, const struct dw_field *fields, size_t count);

static inline struct dw_field dw_text_field(const char *name, const char *text)
{
    return (struct dw_field){ dw_str_of(name),
                              text ? dw_string(dw_str_of(text)) : (struct dw_value){ 0 } };
}

// files.c. The first makes a step's path absolute, and the second spells that as rules see it.
// Neither returns NULL: a failed allocation shows in the arena.
const char *dw_stage_path(struct dw_arena *arena, const struct dw_plan *plan, const char *folder,
                          const char *text);
const char *dw_stage_spell(struct dw_arena *arena, const struct dw_plan *plan, const char *path);
bool dw_stage_covers(const struct dw_stage *stage, enum dw_grant_kind kind, const char *path);

void dw_play_file(struct dw_stage *stage);
void dw_play_program(struct dw_stage *stage);
void dw_play_finish(struct dw_stage *stage);
void dw_play_network(struct dw_stage *stage);
void dw_play_call(struct dw_stage *stage);
