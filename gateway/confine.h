// gateway/confine.h: the gateway's own sandbox, since it parses hostile bytes beside the secrets.
//
// Afterwards it can read system files and the roots, write only in its spool, and open only
// Internet sockets. It can start no program, and signal or trace no other process.
#pragma once

#include "base/error.h"
#include "gateway/tls/trust.h"

// Call it before any thread exists.
DW_MUST_CHECK bool dw_gateway_confine(const struct dw_root_paths *roots, int spool_fd,
                                      struct dw_error *err);
