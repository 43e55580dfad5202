// engine/store/codec.h: values as stored bytes.
//
// JSON would lose what replay needs: entities, extension values and strings that are not UTF-8.
// A value is a tag byte and its parts; numbers and lengths are base-128, low digits first.
#pragma once

#include "lang/value.h"

enum { DW_CODEC_DEPTH_MAX = 64 };

bool dw_value_is_encodable(struct dw_value value);

// Null is no bytes at all. Nesting past the limit sets `out->failed`.
void dw_value_encode(struct dw_buf *out, struct dw_value value);

// The result borrows from `bytes` and `arena`. False if the bytes are not exactly one value, or
// if `arena->failed`.
DW_MUST_CHECK bool dw_value_decode(struct dw_arena *arena, struct dw_str bytes,
                                   struct dw_value *out);
