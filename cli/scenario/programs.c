// Steps that start and end programs.
#include "lang/box/programs.h"

#include "base/path.h"
#include "cli/scenario/stage.h"

static bool describe(struct dw_stage *stage, struct dw_arena *arena,
                     struct dw_staged_program *program)
{
    const struct dw_plan *plan = stage->scenery->plan;
    struct dw_strings words = stage->step->operands;
    const char *workspace = stage->sandbox->workspace;
    const char *path = dw_stage_path(
        arena, plan, strchr(words.items[0], '/') ? workspace : "/usr/bin", words.items[0]);
    struct dw_program_start start = {
        .path = dw_stage_spell(arena, plan, path),
        .arguments = { words.items + 1, words.count - 1 },
        .directory = dw_stage_spell(arena, plan, workspace),
        .sandbox = stage->sandbox->sandbox,
        .actor = dw_arena_copy(arena, dw_str_of(stage->actor)),
    };
    bool writable = dw_stage_covers(stage, DW_GRANT_WRITE, path) || dw_path_within(path, "/tmp");
    start.program = writable ? start.path : dw_path_name(path);
    bool system = dw_path_within(path, "/usr") || dw_path_within(path, "/bin");
    bool granted = stage->sandbox != &plan->agent || dw_stage_covers(stage, DW_GRANT_EXEC, path);
    program->count = system && dw_program_is_builtin(start.program) ? 2 : 1;
    program->requests[0] =
        (struct dw_staged_request){ .action = DW_ACTION_SHELL_SPAWN, .granted = granted };
    program->requests[1] =
        (struct dw_staged_request){ .action = DW_ACTION_SHELL_EXEC, .granted = granted };
    if (dw_stage_covers(stage, DW_GRANT_DENY, path))
        return dw_stage_refuse(stage, DW_ACTION_SHELL_SPAWN);
    return dw_program_inputs(arena, &start, &program->requests[0].input,
                             &program->requests[1].input);
}

void dw_play_program(struct dw_stage *stage)
{
    bool waits = stage->step->verb == DW_VERB_RUN;
    struct dw_arena *arena = waits ? &stage->scratch : &stage->kept;
    struct dw_staged_program *program = DW_NEW(arena, struct dw_staged_program);
    if (!program || !describe(stage, arena, program) ||
        !dw_stage_decide(stage, program->requests, program->count))
        return;
    program->earlier = stage->running;
    stage->running = program;
    if (waits)
        dw_play_finish(stage);
}

void dw_play_finish(struct dw_stage *stage)
{
    struct dw_staged_program *program = stage->running;
    int64_t status = stage->step->status < 0 ? 0 : stage->step->status;
    stage->running = program->earlier;
    for (size_t i = 0; i < program->count; i++)
        dw_stage_respond(stage, &program->requests[i], "status", dw_long(status));
}
