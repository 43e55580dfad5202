#include "gateway/mcp/broker/child.h"

#include <fcntl.h>
#include <utlist.h>

static bool open_pipes(struct dw_child *child, struct dw_fds *far_ends)
{
    struct dw_port *ports[] = { &child->input, &child->output, &child->errors };
    for (size_t i = 0; i < DW_COUNT(ports); i++) {
        int ends[2];
        if (pipe2(ends, O_CLOEXEC) != 0)
            return false;
        dw_port_open(ports[i], ends[i == 0], i == 0, child->owner);
        far_ends->items[far_ends->count++] = ends[i != 0];
    }
    return true;
}

static bool launch(struct dw_child *child, int process, json_t *arguments, struct dw_error *err)
{
    struct dw_fds far_ends = { 0 };
    if (!open_pipes(child, &far_ends)) {
        dw_fds_close(&far_ends);
        return dw_fail(err, errno, "make a pipe");
    }
    json_auto_t *answer = dw_broker_ask(
        child->broker,
        json_pack("{s:s,s:i,s:O*}", "op", "start", "process", process, "arguments", arguments),
        &far_ends);
    dw_fds_close(&far_ends);
    child->id = dw_wire_number(answer, "child");
    return !dw_broker_refusal(answer) || dw_fail(err, 0, "%s", dw_broker_refusal(answer));
}

struct dw_child *dw_child_start(struct dw_broker *broker, int process, json_t *arguments,
                                struct dw_task *owner, struct dw_error *err)
{
    struct dw_child *child = calloc(1, sizeof *child);
    if (!child) {
        (void)dw_fail_memory(err);
        return NULL;
    }
    child->broker = broker;
    child->owner = owner;
    DL_APPEND(broker->children, child);
    if (!launch(child, process, arguments, err))
        dw_child_free(&child);
    return child;
}

void dw_child_signal(struct dw_child *child, int signal_number)
{
    if (child->id && !child->ended)
        dw_broker_tell(child->broker, json_pack("{s:s,s:I,s:i}", "op", "signal", "child", child->id,
                                                "signal", signal_number));
}

void dw_child_free(struct dw_child **slot)
{
    struct dw_child *child = dw_steal(slot);
    if (!child)
        return;
    dw_child_signal(child, SIGKILL);
    dw_port_close(&child->input);
    dw_port_close(&child->output);
    dw_port_close(&child->errors);
    DL_DELETE(child->broker->children, child);
    free(child);
}

void dw_child_ended(struct dw_broker *broker, json_int_t id, int status)
{
    struct dw_child *child;
    DL_SEARCH_SCALAR(broker->children, child, id, id);
    if (!child)
        return;
    child->ended = true;
    child->status = status;
    dw_task_wake(child->owner);
}

bool dw_child_run(struct dw_child *child, size_t limit)
{
    dw_port_flush(&child->input);
    if (dw_port_backlog(&child->input) == 0)
        dw_port_close(&child->input);
    dw_port_fill(&child->output, true);
    dw_port_fill(&child->errors, true);
    dw_buf_truncate(&child->output.queue.buf, limit + 1);
    dw_buf_truncate(&child->errors.queue.buf, limit + 1);
    return child->ended && child->output.ended && child->errors.ended;
}
