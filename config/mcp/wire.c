#include "config/mcp/wire.h"

#include <poll.h>
#include <stdint.h>
#include <sys/socket.h>

#include "base/buf.h"

static int append(const char *bytes, size_t len, void *out)
{
    dw_buf_add(out, bytes, len);
    return 0;
}

static bool encode(struct dw_buf *out, const json_t *json)
{
    return json && json_dump_callback(json, append, out, JSON_COMPACT) == 0 && !out->failed;
}

bool dw_broker_frame_send(int fd, const json_t *json, const struct dw_fds *fds)
{
    dw_autobuf struct dw_buf frame = { .limit = DW_BROKER_FRAME_MAX };
    uint32_t len = 0;
    if (!dw_buf_extend(&frame, sizeof len) || !encode(&frame, json))
        return false;
    len = (uint32_t)(frame.len - sizeof len);
    memcpy(frame.data, &len, sizeof len);
    size_t sent = fds ? sizeof len : 0;
    if (fds && !dw_message_send(fd, (struct dw_str){ frame.data, sent }, fds))
        return false;
    while (sent < frame.len) {
        ssize_t count =
            TEMP_FAILURE_RETRY(send(fd, frame.data + sent, frame.len - sent, MSG_NOSIGNAL));
        if (count < 0)
            return false;
        sent += (size_t)count;
    }
    return true;
}

json_t *dw_broker_frame_receive(int fd, struct dw_fds *fds)
{
    uint32_t len = 0;
    // A blocked read is also woken, for nothing, whenever the peer takes what we sent.
    (void)poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, -1);
    if (dw_message_receive(fd, &len, sizeof len, fds) != sizeof len || len > DW_BROKER_FRAME_MAX)
        return NULL;
    dw_autofree char *text = malloc(len + 1);
    for (size_t got = 0; text && got < len;) {
        ssize_t count = TEMP_FAILURE_RETRY(read(fd, text + got, len - got));
        if (count <= 0)
            return NULL;
        got += (size_t)count;
    }
    return text ? json_loadb(text, len, JSON_ALLOW_NUL, NULL) : NULL;
}

bool dw_broker_order_send(int fd, const json_t *json, const struct dw_fds *fds)
{
    dw_autobuf struct dw_buf packet = { .limit = DW_BROKER_ORDER_MAX };
    errno = EMSGSIZE;
    return encode(&packet, json) && dw_message_send(fd, dw_buf_str(&packet), fds);
}

json_t *dw_broker_order_receive(int fd, struct dw_fds *fds)
{
    char packet[DW_BROKER_ORDER_MAX];
    ssize_t len = dw_message_receive(fd, packet, sizeof packet, fds);
    return len > 0 ? json_loadb(packet, (size_t)len, 0, NULL) : NULL;
}
