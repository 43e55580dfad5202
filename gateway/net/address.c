#include "gateway/net/address.h"

#include <arpa/inet.h>
#include <string.h>

static const struct range {
    const char *network;
    unsigned bits;
    enum dw_address_class class;
} ranges[] = {
    { "127.0.0.0", 8, DW_ADDRESS_LOOPBACK },
    { "0.0.0.0", 8, DW_ADDRESS_LOOPBACK }, // Linux takes it for this host.
    { "::", 127, DW_ADDRESS_LOOPBACK },
    { "169.254.0.0", 16, DW_ADDRESS_BARRED },
    { "fe80::", 10, DW_ADDRESS_BARRED },
    { "224.0.0.0", 4, DW_ADDRESS_BARRED },
    { "ff00::", 8, DW_ADDRESS_BARRED },
    { "fd00:ec2::", 32, DW_ADDRESS_BARRED },      // AWS
    { "fd20:ce::254", 128, DW_ADDRESS_BARRED },   // Google
    { "168.63.129.16", 32, DW_ADDRESS_BARRED },   // Azure
    { "100.100.100.200", 32, DW_ADDRESS_BARRED }, // Alibaba
    { "192.0.0.192", 32, DW_ADDRESS_BARRED },     // Oracle
};

// The IPv6 networks whose addresses hold an IPv4 address, and where.
static const struct carrier {
    const char *network;
    unsigned bits, offset;
    uint8_t flip;
} carriers[] = {
    { "::ffff:0:0", 96, 12, 0 }, { "::ffff:0:0:0", 96, 12, 0 }, { "::", 96, 12, 0 },
    { "64:ff9b::", 96, 12, 0 },  { "2002::", 16, 2, 0 },        { "2001::", 32, 12, 0xff },
};

static bool is_within(int family, const uint8_t *bytes, const char *network, unsigned bits)
{
    uint8_t base[16];
    if (inet_pton(family, network, base) != 1 || memcmp(base, bytes, bits / 8) != 0)
        return false;
    return bits % 8 == 0 || (base[bits / 8] ^ bytes[bits / 8]) >> (8 - bits % 8) == 0;
}

static enum dw_address_class classify(int family, const uint8_t *bytes)
{
    for (size_t i = 0; i < DW_COUNT(ranges); i++) {
        if (is_within(family, bytes, ranges[i].network, ranges[i].bits))
            return ranges[i].class;
    }
    return DW_ADDRESS_ORDINARY;
}

static bool find_carried(const uint8_t six[16], uint8_t four[4])
{
    for (size_t i = 0; i < DW_COUNT(carriers); i++) {
        if (!is_within(AF_INET6, six, carriers[i].network, carriers[i].bits))
            continue;
        for (unsigned j = 0; j < 4; j++)
            four[j] = six[carriers[i].offset + j] ^ carriers[i].flip;
        return true;
    }
    return false;
}

bool dw_address_parse(const char *text, struct dw_address *out)
{
    uint8_t six[16], four[4];
    *out = (struct dw_address){ 0 };
    if (inet_pton(AF_INET6, text, six) == 1) {
        inet_ntop(AF_INET6, six, out->ip6, sizeof out->ip6);
        out->class = classify(AF_INET6, six);
        if (out->class != DW_ADDRESS_ORDINARY || !find_carried(six, four))
            return true;
    } else if (inet_pton(AF_INET, text, four) != 1) {
        return false;
    }
    inet_ntop(AF_INET, four, out->ip4, sizeof out->ip4);
    out->class = classify(AF_INET, four);
    return true;
}
