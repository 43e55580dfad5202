// The link's thread. The gateway parses hostile bytes, so its frames are checked like any input.
#include "enforce/egress/state.h"

enum { READ_SIZE = 16 << 10 };

struct link {
    struct dw_egress *egress;
    struct dw_arena arena;
    struct dw_buf in, out;
    bool ready;
};

static bool take_step(struct link *link, const struct dw_step *step, struct dw_verdict *verdict,
                      struct dw_error *err)
{
    const struct dw_egress_hooks *hooks = &link->egress->hooks;
    if (step->kind == DW_STEP_FAILED)
        return dw_fail(err, 0, "%s", step->reason);
    if (step->kind != DW_STEP_READY) {
        dw_egress_judge_step(hooks->judge, step, &link->arena, verdict);
    } else if (!link->ready) {
        link->ready = true;
        hooks->on_ready(hooks->context);
    }
    return true;
}

static bool answer_question(struct link *link, struct dw_str question, struct dw_error *err)
{
    dw_arena_reset(&link->arena);
    struct dw_codec codec = { .in = question, .arena = &link->arena };
    struct dw_answer answer = { .allowed = true };
    DW_CODEC_NUMBER(&codec, answer.id);
    // Before any verdict, so that an event in between makes the stamp stale.
    answer.stamp.valid_until = link->egress->epoch->valid_until;
    answer.stamp.count = link->egress->epoch->count;

    struct dw_verdict verdict;
    for (uint32_t index = 0; answer.allowed && codec.in.len > 0; index++) {
        struct dw_step step = { 0 };
        dw_codec_step(&codec, &step);
        if (codec.failed)
            return dw_fail(err, 0, "the gateway sent a malformed question");
        verdict.allowed = true;
        verdict.denial[0] = '\0';
        if (!take_step(link, &step, &verdict, err))
            return false;
        answer.allowed = verdict.allowed;
        answer.step = index;
        answer.denial = verdict.allowed ? "" : verdict.denial;
        if (step.kind == DW_STEP_DECIDE && verdict.allowed) {
            answer.ticket[0] = verdict.ticket.request_id;
            answer.ticket[1] = verdict.ticket.admission;
        }
    }
    if (answer.id != 0) {
        size_t mark = dw_frame_begin(&link->out);
        dw_codec_answer(&(struct dw_codec){ .out = &link->out }, &answer);
        dw_frame_end(&link->out, mark);
    }
    return !link->out.failed || dw_fail_memory(err);
}

// A failure shows at the next read, after whatever the gateway had still sent.
static void send_answers(struct link *link)
{
    struct dw_str rest = dw_buf_str(&link->out), sent;
    while (rest.len > 0) {
        ssize_t len =
            TEMP_FAILURE_RETRY(send(link->egress->link_fd, rest.data, rest.len, MSG_NOSIGNAL));
        if (len < 0 || !dw_str_take(&rest, (size_t)len, &sent))
            break;
    }
    dw_buf_clear(&link->out);
}

static bool serve_once(struct link *link, struct dw_error *err)
{
    size_t kept = link->in.len;
    char *room = dw_buf_extend(&link->in, READ_SIZE);
    if (!room)
        return dw_fail(err, 0, "the gateway sent too large a question");
    ssize_t len = TEMP_FAILURE_RETRY(recv(link->egress->link_fd, room, READ_SIZE, 0));
    if (len <= 0)
        return dw_fail(err, 0, "the gateway %s", link->ready ? "died" : "ended as it started");
    dw_buf_truncate(&link->in, kept + (size_t)len);

    struct dw_str rest = dw_buf_str(&link->in), question;
    while (dw_frame_take(&rest, &question)) {
        if (!answer_question(link, question, err))
            return false;
    }
    memmove(link->in.data, rest.data, rest.len);
    dw_buf_truncate(&link->in, rest.len);
    send_answers(link);
    return true;
}

void dw_egress_answer_all(struct dw_egress *egress, struct dw_error *err)
{
    struct link link = { .egress = egress, .in.limit = DW_FRAME_MAX };
    while (serve_once(&link, err))
        continue;
    dw_arena_free(&link.arena);
    dw_buf_free(&link.in);
    dw_buf_free(&link.out);
}
