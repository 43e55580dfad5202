#include "base/message.h"

#include <sys/socket.h>

union fd_space {
    struct cmsghdr aligned;
    char bytes[CMSG_SPACE(sizeof(int) * DW_MESSAGE_FDS)];
};

bool dw_message_send(int socket_fd, struct dw_str bytes, const struct dw_fds *fds)
{
    union fd_space space = { .bytes = { 0 } };
    struct iovec part = { (void *)bytes.data, bytes.len };
    struct msghdr message = { .msg_iov = &part, .msg_iovlen = 1 };
    if (fds && fds->count > 0) {
        size_t size = fds->count * sizeof(int);
        message.msg_control = space.bytes;
        message.msg_controllen = CMSG_SPACE(size);
        space.aligned = (struct cmsghdr){
            .cmsg_len = CMSG_LEN(size),
            .cmsg_level = SOL_SOCKET,
            .cmsg_type = SCM_RIGHTS,
        };
        memcpy(space.bytes + CMSG_LEN(0), fds->items, size);
    }
    return TEMP_FAILURE_RETRY(sendmsg(socket_fd, &message, MSG_NOSIGNAL)) >= 0;
}

ssize_t dw_message_receive(int socket_fd, void *bytes, size_t capacity, struct dw_fds *fds)
{
    union fd_space space;
    struct iovec part = { bytes, capacity };
    struct msghdr message = { .msg_iov = &part, .msg_iovlen = 1 };
    if (fds) {
        fds->count = 0;
        message.msg_control = space.bytes;
        message.msg_controllen = sizeof space.bytes;
    }
    ssize_t size = TEMP_FAILURE_RETRY(recvmsg(socket_fd, &message, MSG_CMSG_CLOEXEC));
    if (size < 0)
        return -1;
    const struct cmsghdr *header = CMSG_FIRSTHDR(&message);
    if (fds && header && header->cmsg_level == SOL_SOCKET && header->cmsg_type == SCM_RIGHTS) {
        fds->count = (header->cmsg_len - CMSG_LEN(0)) / sizeof(int);
        memcpy(fds->items, space.bytes + CMSG_LEN(0), fds->count * sizeof(int));
    }
    if (message.msg_flags & (MSG_TRUNC | MSG_CTRUNC)) {
        if (fds)
            dw_fds_close(fds);
        errno = EMSGSIZE;
        return -1;
    }
    return size;
}

void dw_fds_close(struct dw_fds *fds)
{
    while (fds->count > 0)
        dw_close(&fds->items[--fds->count]);
}
