#include "base/clock.h"
#include "cli/scenario/stage.h"
#include "engine/judge/event.h"

// A century, so that ticks never overflow.
#define LAST_TICK (DW_SECOND * 3600 * 24 * 365 * 100)

struct dw_plan *dw_scenery_default_plan(struct dw_arena *arena, const char *home,
                                        const char *workspace)
{
    struct dw_plan *plan = DW_NEW(arena, struct dw_plan);
    struct dw_grant *grants = DW_NEW_ARRAY(arena, struct dw_grant, 2);
    if (!plan || !grants)
        return NULL;
    plan->home = home;
    const char *path = dw_stage_path(arena, plan, home, workspace);
    grants[0] = (struct dw_grant){ DW_GRANT_READ, path, path };
    grants[1] = (struct dw_grant){ DW_GRANT_WRITE, path, path };
    plan->agent = (struct dw_process_plan){
        .sandbox = "agent", .workspace = path, .grants = grants, .grant_count = 2
    };
    return arena->failed ? NULL : plan;
}

static bool cast(struct dw_stage *stage)
{
    const struct dw_plan *plan = stage->scenery->plan;
    const char *name = stage->step->sandbox ? stage->step->sandbox : "agent";
    stage->sandbox = NULL;
    for (size_t i = 0; i <= plan->tool_count; i++) {
        const struct dw_process_plan *process = i ? &plan->tools[i - 1] : &plan->agent;
        if (strcmp(name, process->sandbox) == 0)
            stage->sandbox = process;
    }
    if (!stage->sandbox)
        return dw_fail(&stage->fault, 0, "there is no sandbox `%s`; tools come from a `config`",
                       name);
    const char *actor = stage->step->actor ? stage->step->actor : "agent";
    const char *folder = strchr(actor, '/') ? stage->sandbox->workspace : "/usr/bin";
    stage->actor =
        dw_stage_spell(&stage->scratch, plan, dw_stage_path(&stage->scratch, plan, folder, actor));
    return true;
}

static void pass_time(struct dw_stage *stage)
{
    if (stage->step->seconds > (uint64_t)((LAST_TICK - stage->tick) / DW_SECOND) ||
        stage->tick > LAST_TICK)
        dw_error_set(&stage->fault, 0, "a scenario can last at most 100 years");
    else
        stage->tick += (int64_t)stage->step->seconds * DW_SECOND;
}

static void perform(struct dw_stage *stage)
{
    switch (stage->step->verb) {
    case DW_VERB_RUN:
    case DW_VERB_START:
        dw_play_program(stage);
        break;
    case DW_VERB_FINISH:
        dw_play_finish(stage);
        break;
    case DW_VERB_CONNECT:
    case DW_VERB_WEBSOCKET:
    case DW_VERB_PUSH:
    case DW_VERB_REQUEST:
        dw_play_network(stage);
        break;
    case DW_VERB_CALL:
        dw_play_call(stage);
        break;
    case DW_VERB_WAIT:
        pass_time(stage);
        break;
    default:
        dw_play_file(stage);
    }
}

static void report_surprise(const struct dw_stage *stage, size_t time, struct dw_diags *diags)
{
    const struct dw_scenario_step *step = stage->step;
    dw_autobuf struct dw_buf text = { 0 };
    dw_buf_printf(&text, "expected it to be %s", step->denied ? "denied" : "allowed");
    if (step->by)
        dw_buf_printf(&text, " by `%s`", step->by);
    if (stage->denied)
        dw_buf_printf(&text, ", but %.*s was denied",
                      DW_STR_ARGS(dw_action_name(stage->denied_action)));
    else
        dw_buf_printf(&text, ", but it %s",
                      stage->deciders.count ? "was allowed" : "raised no event");
    for (size_t i = 0; i < stage->deciders.count; i++) {
        if (!dw_strings_contain((struct dw_strings){ stage->deciders.items, i },
                                stage->deciders.items[i]))
            dw_buf_printf(&text, "%s`%s`", i ? ", " : " by ", stage->deciders.items[i]);
    }
    if (step->times > 1)
        dw_buf_printf(&text, " (time %zu of %zu)", time + 1, step->times);
    dw_diag_error(diags, step->span, "%s", dw_buf_text(&text));
}

static bool play_step(struct dw_stage *stage, size_t time, struct dw_diags *diags)
{
    const struct dw_scenario_step *step = stage->step;
    dw_arena_reset(&stage->scratch);
    stage->denied = false;
    stage->deciders = (struct dw_strings){ 0 };
    if (cast(stage))
        perform(stage);
    if (stage->scratch.failed || stage->kept.failed)
        (void)dw_fail_memory(&stage->fault);
    if (stage->fault.message[0]) {
        dw_diag_error(diags, step->span, "%s", stage->fault.message);
        return false;
    }
    if (stage->denied == step->denied &&
        (!step->by || dw_strings_contain(stage->deciders, step->by)))
        return true;
    report_surprise(stage, time, diags);
    return false;
}

bool dw_scenario_play(const struct dw_scenery *scenery, const struct dw_scenario *scenario,
                      struct dw_diags *diags)
{
    struct dw_stage stage = { .scenery = scenery };
    struct dw_engine_options options = { .ticks_per_second = DW_SECOND };
    stage.engine = dw_engine_new(scenery->policy, &options, &stage.fault);
    bool ok = stage.engine != NULL;
    if (!ok)
        dw_diag_error(diags, scenario->span, "%s", stage.fault.message);
    for (size_t i = 0; ok && i < scenario->step_count; i++) {
        stage.step = &scenario->steps[i];
        for (size_t time = 0; ok && time < stage.step->times; time++)
            ok = play_step(&stage, time, diags);
    }
    if (!ok && scenario->name.len > 0)
        dw_diag_help(diags, "in the scenario \"%.*s\"", DW_STR_ARGS(scenario->name));
    dw_engine_free(stage.engine);
    dw_arena_free(&stage.scratch);
    dw_arena_free(&stage.kept);
    return ok;
}
