// gateway/tls/issuer.h: the run's certificate authority. Its key never leaves this process's
// memory.
#pragma once

#include <openssl/ssl.h>

#include "base/error.h"

struct dw_issuer;

struct dw_issuer *dw_issuer_new(struct dw_error *err);
void dw_issuer_free(struct dw_issuer *issuer);

// Borrowed.
X509 *dw_issuer_root(const struct dw_issuer *issuer);

// Gives a server's session a certificate for `host`, a canonical name or address.
DW_MUST_CHECK bool dw_issuer_equip(struct dw_issuer *issuer, SSL *tls, const char *host);
