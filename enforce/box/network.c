#include <arpa/inet.h>
#include <net/if.h>

#include "enforce/box/steps.h"
#include "enforce/egress/egress.h"

enum { DNS_PORT = 53 };

static struct sockaddr_in ipv4(const char *address, uint16_t port)
{
    struct sockaddr_in result = { .sin_family = AF_INET, .sin_port = htons(port) };
    inet_pton(AF_INET, address, &result.sin_addr);
    return result;
}

static bool set_address(int socket_fd, unsigned long what, const char *address)
{
    struct ifreq request = { .ifr_name = "lo:box" };
    struct sockaddr_in value = ipv4(address, 0);
    memcpy(&request.ifr_addr, &value, sizeof value);
    return ioctl(socket_fd, what, &request) == 0;
}

// The second address makes the resolver's made-up addresses local, and keeps getaddrinfo from
// concluding that there is no network.
static bool raise_loopback(int socket_fd)
{
    struct ifreq request = { .ifr_name = "lo", .ifr_flags = IFF_UP | IFF_LOOPBACK | IFF_RUNNING };
    return ioctl(socket_fd, SIOCSIFFLAGS, &request) == 0 &&
           set_address(socket_fd, SIOCSIFADDR, DW_BOX_ADDRESS) &&
           set_address(socket_fd, SIOCSIFNETMASK, DW_BOX_NETMASK);
}

// On every address of both families, if the kernel has both.
static int open_doorway(void)
{
    int type = SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK;
    dw_autoclose int fd = socket(AF_INET6, type, 0);
    int only_v6 = 0;
    if (fd < 0)
        fd = socket(AF_INET, type, 0);
    else if (setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &only_v6, sizeof only_v6) != 0)
        return -1;
    // Listening picks a free port.
    return fd >= 0 && listen(fd, SOMAXCONN) == 0 ? dw_steal_fd(&fd) : -1;
}

bool dw_network_open(struct dw_fds *fds, struct dw_error *err)
{
    dw_autoclose int resolver = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    struct sockaddr_in address = ipv4(DW_RESOLVER_ADDRESS, DNS_PORT);
    if (resolver < 0 || !raise_loopback(resolver) ||
        bind(resolver, (struct sockaddr *)&address, sizeof address) != 0)
        return dw_fail(err, errno, "set up the box's network");
    int doorway = open_doorway();
    if (doorway < 0)
        return dw_fail(err, errno, "listen in the box's network");
    *fds = (struct dw_fds){ { doorway, dw_steal_fd(&resolver) }, 2 };
    return true;
}
