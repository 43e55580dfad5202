// gateway/net/address.h: an address as rules see it, and whether the floor covers it.
#pragma once

#include <netinet/in.h>
#include <stdbool.h>

#include "base/cleanup.h"

enum dw_address_class {
    DW_ADDRESS_ORDINARY,
    DW_ADDRESS_LOOPBACK, // Reachable only where the config leads to it.
    DW_ADDRESS_BARRED,   // Link-local, multicast, or a cloud's metadata service.
};

struct dw_address {
    // An IPv6 address that carries an IPv4 address has both. Otherwise one is empty.
    char ip4[INET_ADDRSTRLEN], ip6[INET6_ADDRSTRLEN];
    enum dw_address_class class;
};

DW_MUST_CHECK bool dw_address_parse(const char *text, struct dw_address *out);

static inline const char *dw_address_text(const struct dw_address *address)
{
    return address->ip6[0] ? address->ip6 : address->ip4;
}
