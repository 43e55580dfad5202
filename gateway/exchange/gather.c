// The part of a body that is needed before the verdict: a push's refs, a length or a hash.
#include "gateway/exchange/stages.h"
#include "gateway/http/git.h"

static bool read_refs(struct dw_exchange *exchange)
{
    const struct dw_http_message *request = &exchange->request;
    enum dw_git_result result =
        dw_headers_get(&request->headers, "content-encoding")
            ? DW_GIT_MALFORMED
            : dw_git_read_refs(dw_queue_peek(&request->body), &exchange->arena,
                               &exchange->subject.git_refs);
    exchange->reads_refs = result != DW_GIT_READ;
    if (result == DW_GIT_MALFORMED || (result == DW_GIT_INCOMPLETE && request->complete))
        dw_exchange_refuse(exchange, 400, "git-push",
                           "the refs of this git push cannot be read: it is signed, compressed or "
                           "malformed, or names more than 1 MiB of them");
    return result == DW_GIT_READ;
}

static bool hash_body(struct dw_exchange *exchange)
{
    if (!exchange->body_hash && (!(exchange->body_hash = EVP_MD_CTX_new()) ||
                                 !EVP_DigestInit(exchange->body_hash, EVP_sha256())))
        return false;
    struct dw_str bytes = dw_queue_peek(&exchange->request.body);
    if (!EVP_DigestUpdate(exchange->body_hash, bytes.data, bytes.len))
        return false;
    if (!exchange->request.complete)
        return true;
    uint8_t digest[DW_SHA256_SIZE];
    char *text = dw_arena_array(&exchange->arena, DW_SHA256_HEX + 1, 1);
    if (!text || !EVP_DigestFinal(exchange->body_hash, digest, NULL))
        return false;
    dw_hex_print(text, digest, sizeof digest);
    exchange->resigning->payload_hash = text;
    return true;
}

static bool hold_body(struct dw_exchange *exchange)
{
    struct dw_http_message *request = &exchange->request;
    if (exchange->resigning && !exchange->resigning->payload_hash && !hash_body(exchange)) {
        dw_exchange_fail(exchange, "the body could not be hashed");
        return false;
    }
    if (!dw_spool_write(&exchange->spool, &exchange->gateway->spool_space, &request->body)) {
        const char *cause = errno == EFBIG ? "held bodies may take 8 GiB in all" : strerror(errno);
        dw_exchange_refuse(exchange, 413, "gateway-limit",
                           dw_arena_printf(&exchange->arena,
                                           "this body must be held until it is whole, and cannot "
                                           "be: %s",
                                           cause));
        return false;
    }
    exchange->subject.body_bytes = (int64_t)exchange->spool.size;
    return request->complete;
}

void dw_exchange_gather(struct dw_exchange *exchange)
{
    exchange->awaits_body |= exchange->reads_refs || exchange->holds_body;
    if ((exchange->reads_refs && !read_refs(exchange)) ||
        (exchange->holds_body && !hold_body(exchange)))
        return;
    exchange->phase = DW_PHASE_DECIDING;
    dw_exchange_ask(exchange, DW_STEP_DECIDE);
}
