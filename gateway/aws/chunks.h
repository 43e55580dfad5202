// gateway/aws/chunks.h: signs an `aws-chunked` body afresh as it streams, keeping its length.
#pragma once

#include "gateway/aws/sigv4.h"

// A chunk's signature comes before its bytes, so each chunk is held whole.
enum { DW_AWS_CHUNK_MAX = 16 << 20 };

// Zero it, and set `signer` to the one that signed the request.
struct dw_aws_chunks {
    struct dw_signer *signer;
    bool has_trailer;
    enum { DW_AWS_IN_CHUNKS, DW_AWS_IN_TRAILER, DW_AWS_AT_END } place;
    struct dw_queue in; // Append here.
};

// Moves all that is whole to `out`. False if the body is malformed, or is `last` and unfinished.
DW_MUST_CHECK bool dw_aws_chunks_resign(struct dw_aws_chunks *chunks, bool last,
                                        struct dw_buf *out);
