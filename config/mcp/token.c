#include "config/mcp/token.h"

#include <nettle/base16.h>
#include <nettle/memops.h>
#include <nettle/sha2.h>
#include <string.h>

void dw_token_digest(const char *token, char digest[DW_DIGEST_LEN + 1])
{
    struct sha256_ctx hash;
    uint8_t bytes[SHA256_DIGEST_SIZE];
    sha256_init(&hash);
    sha256_update(&hash, strlen(token), (const uint8_t *)token);
    sha256_digest(&hash, sizeof bytes, bytes);
    explicit_bzero(&hash, sizeof hash);
    base16_encode_update(digest, sizeof bytes, bytes);
    digest[DW_DIGEST_LEN] = '\0';
}

bool dw_token_matches(const char *token, const char *digest)
{
    char shown[DW_DIGEST_LEN + 1];
    dw_token_digest(token, shown);
    return strlen(digest) == DW_DIGEST_LEN && memeql_sec(shown, digest, DW_DIGEST_LEN);
}
