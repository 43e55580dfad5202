// Events in and verdicts out, through the judge's own framing and ruling.
#include "cli/scenario/stage.h"

#include "engine/judge/event.h"
#include "engine/judge/ruling.h"

enum { TICKS_PER_EVENT = 1000 };

struct dw_value dw_stage_input(struct dw_stage *stage, const struct dw_field *fields, size_t count)
{
    struct dw_field *all = DW_NEW_ARRAY(&stage->scratch, struct dw_field, count + 2);
    if (!all)
        return (struct dw_value){ 0 };
    memcpy(all, fields, count * sizeof *all);
    all[count] = dw_text_field("actor", stage->actor);
    all[count + 1] = dw_text_field("sandbox", stage->sandbox->sandbox);
    return dw_record(all, count + 2);
}

static void observe(struct dw_stage *stage, struct dw_event_frame *frame,
                    const struct dw_staged_request *request, enum dw_entry_kind kind,
                    struct dw_value output)
{
    struct dw_happening happening = { .action = request->action,
                                      .kind = kind,
                                      .id = ++stage->events,
                                      .tick = stage->tick += TICKS_PER_EVENT,
                                      .request = request->id,
                                      .input = request->input,
                                      .output = output };
    enum dw_effect effect;
    dw_event_frame_fill(frame, &happening);
    (void)!dw_engine_observe(stage->engine, &frame->event, &effect, &stage->fault);
    struct dw_buf *trace = stage->scenery->trace;
    if (!trace)
        return;
    dw_buf_printf(trace, "%.*s::%.*s ", DW_STR_ARGS(frame->event.action.id),
                  DW_STR_ARGS(frame->event.kind));
    dw_value_print(trace, frame->event.context);
    dw_buf_add_char(trace, '\n');
}

static void add_decider(struct dw_stage *stage, struct dw_strings *names, const char *name)
{
    (void)!dw_strings_push(&stage->scratch, names, name);
}

static void add_rules(struct dw_stage *stage, struct dw_strings *names, const size_t *rules,
                      size_t count)
{
    const struct dw_policy *policy = stage->scenery->policy;
    for (size_t i = 0; i < count; i++) {
        dw_autobuf struct dw_buf name = { 0 };
        dw_ruling_name(&name, policy, (struct dw_ruling){ .rule = &policy->rules[rules[i]] });
        add_decider(stage, names, dw_arena_copy(&stage->scratch, dw_buf_str(&name)));
        stage->scenery->matched[rules[i]] = true;
    }
}

static bool deny(struct dw_stage *stage, enum dw_action action, struct dw_strings deciders)
{
    stage->denied = true;
    stage->denied_action = action;
    stage->deciders = deciders;
    return false;
}

bool dw_stage_refuse(struct dw_stage *stage, enum dw_action action)
{
    struct dw_strings floor = { 0 };
    add_decider(stage, &floor, "floor");
    return deny(stage, action, floor);
}

bool dw_stage_decide(struct dw_stage *stage, struct dw_staged_request *requests, size_t count)
{
    struct dw_ruling ruling = { DW_CAUSE_NONE, NULL };
    struct dw_strings against = { 0 };
    for (size_t i = 0; i < count; i++) {
        struct dw_event_frame frame;
        struct dw_decision decision;
        requests[i].id = stage->events + 1;
        observe(stage, &frame, &requests[i], DW_ENTRY_REQUEST, (struct dw_value){ 0 });
        dw_engine_decide(stage->engine, &frame.event, &decision);
        add_rules(stage, &stage->deciders, decision.permits, decision.permit_count);
        add_rules(stage, &against, decision.forbids, decision.forbid_count);
        if (requests[i].granted)
            add_decider(stage, &stage->deciders, "grant");
        if (decision.error_count > 0)
            add_decider(stage, &against, "error");
        struct dw_ruling own = dw_ruling_of(stage->scenery->policy, &decision, requests[i].granted);
        ruling = dw_ruling_outweighs(own, ruling) ? own : ruling;
    }
    if (ruling.cause == DW_CAUSE_NO_MATCH)
        add_decider(stage, &against, "default-deny");
    return ruling.cause == DW_CAUSE_PERMITTED || deny(stage, requests[0].action, against);
}

void dw_stage_respond(struct dw_stage *stage, const struct dw_staged_request *request,
                      const char *field, struct dw_value value)
{
    struct dw_event_frame frame;
    struct dw_field output = { dw_str_of(field ? field : ""), value };
    observe(stage, &frame, request, DW_ENTRY_RESPONSE,
            field ? dw_record(&output, 1) : (struct dw_value){ 0 });
}

void dw_stage_fail(struct dw_stage *stage, const struct dw_staged_request *request)
{
    struct dw_event_frame frame;
    observe(stage, &frame, request, DW_ENTRY_ERROR, (struct dw_value){ 0 });
}
