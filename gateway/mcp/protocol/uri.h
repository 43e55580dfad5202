// gateway/mcp/protocol/uri.h: the one spelling of a resource's URI, for both rules and servers.
#pragma once

#include "base/buf.h"

enum { DW_URI_MAX = 8192 };

// Appends `uri`, in normal form if its scheme is file, http or https. Returns NULL, or why it is
// refused.
const char *dw_uri_normalise(const char *uri, struct dw_buf *out);
