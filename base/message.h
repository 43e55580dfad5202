// base/message.h: one message, with descriptors, over a SOCK_SEQPACKET Unix socket.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/cleanup.h"
#include "base/str.h"

enum { DW_MESSAGE_FDS = 8 };

struct dw_fds {
    int items[DW_MESSAGE_FDS];
    size_t count;
};

// `fds` may be NULL, and stay the caller's. Never raises SIGPIPE. Sets errno on failure.
DW_MUST_CHECK bool dw_message_send(int socket_fd, struct dw_str bytes, const struct dw_fds *fds);

// Returns the size, 0 once the peer is gone, or -1 with errno: EMSGSIZE if bytes or descriptors
// were cut off. The caller owns `fds`, which are close-on-exec; NULL accepts none.
ssize_t dw_message_receive(int socket_fd, void *bytes, size_t capacity, struct dw_fds *fds);

void dw_fds_close(struct dw_fds *fds);
