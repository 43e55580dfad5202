// engine/judge/json.h: a JSON string of any bytes. A JSON library would refuse paths that are not
// UTF-8.
#pragma once

#include "base/buf.h"

// A byte that is not UTF-8 becomes the four characters \xNN, as it does for people. What could
// steer a terminal is escaped.
void dw_json_quote(struct dw_buf *out, struct dw_str text);
