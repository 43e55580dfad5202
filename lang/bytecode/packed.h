// lang/bytecode/packed.h: values as bytes, where equal values have equal bytes.
//
// A packed value is its kind, the size of the rest as a varint, and the rest. So it says where it
// ends, and a row of values is plain concatenation, which can be hashed, compared and stored.
#pragma once

#include "lang/value.h"

enum { DW_PACKED_NUMBER_SIZE = 10 };

size_t dw_packed_size(struct dw_value value);
// Writes dw_packed_size bytes and returns their end.
char *dw_pack(char *out, struct dw_value value);
void dw_pack_append(struct dw_buf *out, struct dw_value value);
// The data is NULL if out of memory.
struct dw_str dw_pack_new(struct dw_arena *arena, struct dw_value value);

// Moves the first packed value of `in` to `out`. False if `in` does not start with a whole one.
bool dw_packed_take(struct dw_str *in, struct dw_str *out);
// False if it is not a Long.
bool dw_packed_long(struct dw_str packed, int64_t *number);
// The result borrows from `packed`. False if malformed or out of memory.
DW_MUST_CHECK bool dw_unpack(struct dw_arena *arena, struct dw_str packed, struct dw_value *out);
