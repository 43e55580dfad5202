// Random temporal conditions and events over the rig's vocabulary.
#pragma once

#include "tests/unit/engine/oracle.h"
#include "tests/unit/engine/rig.h"

enum { TRACE_LENGTH = 14 };

// The condition passes the safe-range check.
void random_condition(struct dice *dice, struct dw_buf *out);
struct dw_event *random_event(struct dice *dice, struct rig *rig, int64_t time);

// An oracle that knows every value that those conditions' variables can take in such a trace.
struct oracle oracle_for(struct rig *rig, const struct dw_policy *policy);
