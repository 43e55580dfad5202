#include "gateway/aws/resign.h"

#include "config/egress/names.h"
#include "gateway/aws/keys.h"

static const char PAYLOAD_HEADER[] = "x-amz-content-sha256";

static void drop_signature(struct dw_carrier *carrier)
{
    static const char *const headers[] = { "authorization", "x-amz-date", "x-amz-security-token",
                                           "x-amz-signature" };
    static const char *const presigned[] = {
        "X-Amz-Algorithm",     "X-Amz-Credential", "X-Amz-Date",           "X-Amz-Expires",
        "X-Amz-SignedHeaders", "X-Amz-Signature",  "X-Amz-Security-Token",
    };
    for (size_t i = 0; i < DW_COUNT(headers); i++)
        dw_headers_remove(carrier->headers, headers[i]);
    bool is_presigned = carrier->query && strstr(carrier->query, "X-Amz-Signature=");
    for (size_t i = 0; is_presigned && i < DW_COUNT(presigned); i++)
        dw_query_remove(carrier, presigned[i]);
}

static bool has_dot_segment(struct dw_str path)
{
    for (struct dw_str segment; dw_str_split(&path, '/', &segment);) {
        dw_autobuf struct dw_buf plain = { 0 };
        dw_url_decode(&plain, segment);
        if (dw_str_is(dw_buf_str(&plain), ".") || dw_str_is(dw_buf_str(&plain), ".."))
            return true;
    }
    return false;
}

// A declared hash is signed unchecked: the service compares it with the body.
static bool read_payload_kind(struct dw_resigning *resigning, const char *declared)
{
    resigning->payload_hash = declared;
    if (!declared)
        return true;
    resigning->chunks.has_trailer =
        strcmp(declared, "STREAMING-AWS4-HMAC-SHA256-PAYLOAD-TRAILER") == 0;
    resigning->signs_chunks = resigning->chunks.has_trailer ||
                              strcmp(declared, "STREAMING-AWS4-HMAC-SHA256-PAYLOAD") == 0;
    return resigning->signs_chunks || strcmp(declared, "UNSIGNED-PAYLOAD") == 0 ||
           strcmp(declared, "STREAMING-UNSIGNED-PAYLOAD-TRAILER") == 0 ||
           (strlen(declared) == DW_SHA256_HEX && !declared[strspn(declared, "0123456789abcdef")]);
}

const char *dw_resign_prepare(struct dw_resigning *resigning,
                              const struct dw_credential *credential, const char *host,
                              struct dw_str raw_path, struct dw_carrier *carrier)
{
    resigning->scope = (struct dw_aws_scope){ credential->service, credential->region };
    if (!dw_aws_scope_of(host, carrier->arena, &resigning->scope))
        return "the host does not tell what to sign for; set secret.service and secret.region";
    if (!read_payload_kind(resigning, dw_headers_get(carrier->headers, PAYLOAD_HEADER)))
        return "this kind of x-amz-content-sha256 cannot be signed again";
    if (dw_aws_is_s3(resigning->scope.service) && has_dot_segment(raw_path))
        return "a key with a . or .. segment would name another object once its path is canonical";
    drop_signature(carrier);
    return NULL;
}

bool dw_resign(struct dw_resigning *resigning, const char *keys, const char *method,
               const char *path, struct dw_carrier *carrier, struct dw_scrubber *scrubber)
{
    struct dw_arena *arena = carrier->arena;
    struct dw_aws_keys key;
    if (!dw_aws_keys_unpack(keys, arena, &key) ||
        !dw_signer_start(&resigning->signer, arena, key.secret, resigning->scope, time(NULL)))
        return false;
    bool s3 = dw_aws_is_s3(resigning->scope.service);
    if (s3)
        dw_headers_set(carrier->headers, arena, PAYLOAD_HEADER, resigning->payload_hash);
    dw_headers_add(carrier->headers, arena, "X-Amz-Date", resigning->signer.time);
    if (*key.token)
        dw_headers_add(carrier->headers, arena, "X-Amz-Security-Token", key.token);
    // A reply that rejects a signature quotes the token.
    dw_scrubber_add(scrubber, key.token);
    scrubber->masks = true;
    resigning->chunks.signer = &resigning->signer;
    struct dw_sigv4_request request = {
        method, path, carrier->query, carrier->headers, resigning->payload_hash, s3,
    };
    dw_headers_add(carrier->headers, arena, "Authorization",
                   dw_sigv4_authorize(&resigning->signer, arena, key.id, &request));
    return !arena->failed;
}
