// gateway/aws/keys.h: AWS keys from the operator's environment and profiles. Fetching runs in a
// helper process, and blocks.
#pragma once

#include <time.h>

#include "gateway/credentials/fetch.h"

struct dw_aws_keys {
    const char *id, *secret, *token; // `token` is "" if there is none.
    time_t expires;                  // 0 for never.
};

// `name` is a profile, "@container-role", "@instance-role", or "" for the default chain.
DW_MUST_CHECK bool dw_aws_fetch_keys(const char *name, const char *home, struct dw_fetched *out,
                                     struct dw_error *err);
DW_MUST_CHECK bool dw_aws_keys_unpack(const char *packed, struct dw_arena *arena,
                                      struct dw_aws_keys *keys);
