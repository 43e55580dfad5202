// config/trust.h: which box.toml files the operator has accepted.
//
// A box.toml that was merely found in the current folder may have come with a clone, or have been
// written by a box. A record holds the file's path and its whole content, so any change voids it.
#pragma once

#include "config/plan.h"

enum dw_trust { DW_TRUST_NONE, DW_TRUST_CHANGED, DW_TRUST_CURRENT };

// All three are about `config_path` and `config_text`, which must be set.
enum dw_trust dw_trust_find(const struct dw_plan *plan);
DW_MUST_CHECK bool dw_trust_record(const struct dw_plan *plan, struct dw_error *err);
DW_MUST_CHECK bool dw_trust_revoke(const struct dw_plan *plan, struct dw_error *err);
