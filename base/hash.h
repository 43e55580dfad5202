// base/hash.h: hashing for tables. Not cryptographic: give a table that the workload can fill a
// random seed.
#pragma once

#include <stdint.h>

#include "base/str.h"

uint64_t dw_hash(struct dw_str bytes, uint64_t seed);
