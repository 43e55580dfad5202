#include "gateway/io/loop.h"

#include <stdlib.h>
#include <utlist.h>

// After this many tasks the loop polls, so that busy connections cannot starve the others.
enum { TASKS_PER_TURN = 1024 };

struct dw_watch {
    uv_poll_t poll;
    int events;
    void (*on_event)(void *context, int events);
    void *context;
};

static void stay_awake(uv_idle_t *handle)
{
    (void)handle;
}

static void run_tasks(uv_prepare_t *handle)
{
    struct dw_loop *loop = handle->data;
    for (int i = 0; i < TASKS_PER_TURN && loop->tasks; i++) {
        struct dw_task *task = loop->tasks;
        dw_task_cancel(task);
        task->run(task->context);
    }
    if (loop->tasks)
        uv_idle_start(&loop->keep_awake, stay_awake);
    else
        uv_idle_stop(&loop->keep_awake);
}

bool dw_loop_init(struct dw_loop *loop)
{
    loop->before_poll.data = loop;
    return uv_loop_init(&loop->uv) == 0 && uv_idle_init(&loop->uv, &loop->keep_awake) == 0 &&
           uv_prepare_init(&loop->uv, &loop->before_poll) == 0 &&
           uv_prepare_start(&loop->before_poll, run_tasks) == 0;
}

void dw_task_wake(struct dw_task *task)
{
    if (!task->prev)
        DL_APPEND(task->loop->tasks, task);
}

void dw_task_cancel(struct dw_task *task)
{
    if (!task->prev)
        return;
    DL_DELETE(task->loop->tasks, task);
    task->prev = task->next = NULL;
}

static void on_poll(uv_poll_t *handle, int status, int events)
{
    struct dw_watch *watch = handle->data;
    if (status < 0) {
        watch->events = 0;
        events = UV_READABLE | UV_WRITABLE;
    }
    watch->on_event(watch->context, events);
}

struct dw_watch *dw_watch_new(struct dw_loop *loop, int fd,
                              void (*on_event)(void *context, int events), void *context)
{
    struct dw_watch *watch = calloc(1, sizeof *watch);
    if (!watch || uv_poll_init(&loop->uv, &watch->poll, fd) != 0) {
        free(watch);
        return NULL;
    }
    watch->poll.data = watch;
    watch->on_event = on_event;
    watch->context = context;
    return watch;
}

void dw_watch_set(struct dw_watch *watch, int events)
{
    if (events == watch->events)
        return;
    watch->events = events;
    if (events)
        uv_poll_start(&watch->poll, events, on_poll);
    else
        uv_poll_stop(&watch->poll);
}

static void on_closed(uv_handle_t *handle)
{
    free(handle->data);
}

void dw_watch_free(struct dw_watch *watch)
{
    if (watch)
        uv_close((uv_handle_t *)&watch->poll, on_closed);
}
