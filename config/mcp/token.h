// config/mcp/token.h: a client's token is known only by its SHA-256, so no part of dwbox holds it.
#pragma once

#include <stdbool.h>

enum { DW_DIGEST_LEN = 64 };

// In lowercase hexadecimal.
void dw_token_digest(const char *token, char digest[DW_DIGEST_LEN + 1]);
bool dw_token_matches(const char *token, const char *digest);
