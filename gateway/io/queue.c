#include "gateway/io/queue.h"

void dw_queue_clear(struct dw_queue *queue)
{
    bool failed = queue->buf.failed;
    dw_buf_free(&queue->buf);
    queue->buf.failed = failed;
    queue->start = 0;
}

void dw_queue_consume(struct dw_queue *queue, size_t len)
{
    queue->start += len;
    size_t left = dw_queue_len(queue);
    if (left == 0) {
        dw_queue_clear(queue);
    } else if (queue->start > left) {
        memcpy(queue->buf.data, queue->buf.data + queue->start, left);
        dw_buf_truncate(&queue->buf, left);
        queue->start = 0;
    }
}

void dw_queue_move(struct dw_queue *to, struct dw_queue *from, size_t len)
{
    if (len == 0)
        return;
    to->buf.failed |= from->buf.failed;
    if (!to->buf.data && !to->buf.failed && len == dw_queue_len(from)) {
        *to = *from;
        *from = (struct dw_queue){ 0 };
        return;
    }
    dw_buf_add(&to->buf, dw_queue_peek(from).data, len);
    dw_queue_consume(from, len);
}
