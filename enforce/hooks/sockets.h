// enforce/hooks/sockets.h: what the connect and bind hooks keep between calls.
#pragma once

#include "enforce/hooks/sandbox.h"

// Accepts what is waiting at the box's doorway, and passes to the gateway those connections that
// the connect hook sent there.
void dw_sockets_admit(struct dw_sandbox *sandbox);
// Forgets connections that never arrived.
void dw_sockets_expire(struct dw_sandbox *sandbox);
void dw_sockets_free(struct dw_sandbox *sandbox);
