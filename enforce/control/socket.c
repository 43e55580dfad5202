#include "enforce/control/socket.h"

#include <fcntl.h>
#include <stdio.h>

int dw_control_locate(const char *box_dir, struct sockaddr_un *address)
{
    dw_autoclose int box_fd = open(box_dir, O_PATH | O_DIRECTORY | O_CLOEXEC);
    int fd = box_fd < 0 ? -1 : openat(box_fd, "private", O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return -1;
    *address = (struct sockaddr_un){ .sun_family = AF_UNIX };
    snprintf(address->sun_path, sizeof address->sun_path, "/proc/self/fd/%d/" DW_CONTROL_SOCKET,
             fd);
    return fd;
}

bool dw_control_set_patience(int socket_fd, int seconds)
{
    struct timeval limit = { .tv_sec = seconds };
    return setsockopt(socket_fd, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit) == 0 &&
           setsockopt(socket_fd, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit) == 0;
}
