// gateway/net/dns.h: the stub resolver. It makes an address up for each name and asks nobody, so a
// query cannot carry data out.
#pragma once

#include <stdint.h>

#include "base/arena.h"
#include "base/buf.h"

enum { DW_DNS_NAMES_MAX = 65536 };

// A zeroed table is ready to use.
struct dw_dns_names {
    struct dw_arena arena;
    struct dw_dns_entry *by_name;
    struct dw_strings in_order;
};

void dw_dns_names_free(struct dw_dns_names *names);

// Appends the reply to one DNS message. False if it deserves none.
bool dw_dns_answer(struct dw_dns_names *names, struct dw_str query, struct dw_buf *reply);

// The name that was given this address, in host byte order, or NULL.
const char *dw_dns_name_of(const struct dw_dns_names *names, uint32_t address);
