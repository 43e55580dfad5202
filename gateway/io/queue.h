// gateway/io/queue.h: bytes on their way. A zeroed queue is ready, and an empty one holds no
// memory.
#pragma once

#include "base/buf.h"

// A stage stops taking input while this much waits behind it.
enum { DW_HIGH_WATER = 256 << 10 };

struct dw_queue {
    struct dw_buf buf; // Append here. If memory runs out, `buf.failed` stays set.
    size_t start;
};

static inline size_t dw_queue_len(const struct dw_queue *queue)
{
    return queue->buf.len - queue->start;
}

static inline bool dw_queue_has_room(const struct dw_queue *queue)
{
    return dw_queue_len(queue) < DW_HIGH_WATER;
}

static inline struct dw_str dw_queue_peek(const struct dw_queue *queue)
{
    return (struct dw_str){ dw_buf_text(&queue->buf) + queue->start, dw_queue_len(queue) };
}

void dw_queue_consume(struct dw_queue *queue, size_t len);
void dw_queue_clear(struct dw_queue *queue);
// Moves the first `len` bytes of `from`, without copying them if it can.
void dw_queue_move(struct dw_queue *to, struct dw_queue *from, size_t len);
