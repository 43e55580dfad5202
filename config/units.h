// config/units.h: amounts as people write them. Case does not matter, and a space may come before
// a unit.
#pragma once

#include <stdint.h>

#include "base/cleanup.h"
#include "base/str.h"

// "512MB", "1.5 GiB", "4096". K, M, G and T are powers of 1024, however they are spelled.
DW_MUST_CHECK bool dw_parse_bytes(const char *text, uint64_t *bytes);
// "90", "30s", "1.5h", "1h30m", "2d". A part of a second rounds up.
DW_MUST_CHECK bool dw_parse_seconds(const char *text, uint64_t *seconds);
// Decimal digits alone, from 1 to 65535.
DW_MUST_CHECK bool dw_parse_port(struct dw_str text, uint16_t *port);
