// gateway/aws/resign.h: replaces the signature that a box made with dummy keys.
#pragma once

#include "gateway/aws/chunks.h"
#include "gateway/credentials/place.h"

struct dw_resigning {
    struct dw_aws_scope scope;
    // What the client declared. If it is NULL, the caller must hash the body and set it.
    const char *payload_hash;
    bool signs_chunks;
    struct dw_signer signer;
    struct dw_aws_chunks chunks;
};

// Works out the scope and the kind of payload, and drops the client's signature. `raw_path` is as
// the client sent it. Returns why the request cannot be signed, or NULL.
const char *dw_resign_prepare(struct dw_resigning *resigning,
                              const struct dw_credential *credential, const char *host,
                              struct dw_str raw_path, struct dw_carrier *carrier);

// `keys` are as the vault holds them.
DW_MUST_CHECK bool dw_resign(struct dw_resigning *resigning, const char *keys, const char *method,
                             const char *path, struct dw_carrier *carrier,
                             struct dw_scrubber *scrubber);
