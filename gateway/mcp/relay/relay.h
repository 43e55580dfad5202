// gateway/mcp/relay/relay.h: a server over streamable HTTP, made to look like one over stdio.
//
// It runs in that server's sandbox, so the gateway judges its requests and adds the credential.
// When the server cannot be reached or has dropped the session, the relay ends, and the broker
// treats that as it does any crash.
#pragma once

#include "base/error.h"

// Relays between stdin and stdout and `url`, until stdin ends.
DW_MUST_CHECK bool dw_mcp_relay_run(const char *url, struct dw_error *err);
// Whether a GET of `url` succeeds.
DW_MUST_CHECK bool dw_mcp_relay_probe(const char *url, struct dw_error *err);
