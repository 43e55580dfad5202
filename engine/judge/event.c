#include "engine/judge/event.h"

static const struct dw_str action_names[] = {
#define X(constant, name) DW_STR_INIT(name),
    DW_BOX_ACTIONS(X)
#undef X
};

static const struct dw_str kind_names[DW_EVENT_KINDS] = {
    DW_STR_INIT("request"),
    DW_STR_INIT("response"),
    DW_STR_INIT("error"),
};

static const struct dw_uid agent = { DW_STR_INIT("Box::Agent"), DW_STR_INIT("self") };
static const struct dw_uid unused = { DW_STR_INIT("Box::Resource"), DW_STR_INIT("unused") };

struct dw_str dw_action_name(enum dw_action action)
{
    return action_names[action];
}

enum dw_action dw_action_named(struct dw_str name)
{
    enum dw_action action = 0;
    while (action < DW_ACTION_COUNT && !dw_str_equal(action_names[action], name))
        action++;
    return action;
}

static struct dw_value spell_request(char text[16], uint64_t request)
{
    for (size_t i = 16; i-- > 0; request >>= 4)
        text[i] = "0123456789abcdef"[request & 15];
    return dw_string((struct dw_str){ text, 16 });
}

// Every open() comes through here, so the fields are laid down in order rather than sorted.
void dw_event_frame_fill(struct dw_event_frame *frame, const struct dw_happening *happening)
{
    uint32_t count = 0;
    struct dw_field *logged = frame->logged;
    logged[count++] = (struct dw_field){ DW_STR("callerPrincipal"), dw_entity(&agent) };
    logged[count++] = (struct dw_field){ DW_STR("callerResource"), dw_entity(&unused) };
    const struct dw_field *context = &logged[count];
    if (happening->input.kind != DW_NULL)
        logged[count++] = (struct dw_field){ DW_STR("input"), happening->input };
    if (happening->output.kind != DW_NULL)
        logged[count++] = (struct dw_field){ DW_STR("output"), happening->output };
    uint32_t context_count = (uint32_t)(&logged[count] - context);
    logged[count++] = (struct dw_field){
        DW_STR("requestId"),
        spell_request(frame->request_id, (uint64_t)happening->request),
    };

    frame->event = (struct dw_event){
        .id = (uint64_t)happening->id,
        .time = happening->tick,
        .action = { DW_STR("Box::Action"), action_names[happening->action] },
        .kind = kind_names[happening->kind],
        .principal = dw_entity(&agent),
        .resource = dw_entity(&unused),
        .context = { .kind = DW_RECORD, .len = context_count, .fields = context },
        .logged = { .kind = DW_RECORD, .len = count, .fields = logged },
    };
}
