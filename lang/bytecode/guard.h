// lang/bytecode/guard.h: a test that an index can answer for many rules at once.
//
// A guard compares one value, its probe, with constant keys. If none matches, and no earlier guard
// of the rule failed to evaluate, the rule is false and has no error, so it need not run.
#pragma once

#include "lang/value.h"

enum dw_key_match {
    DW_KEY_EQUAL,
    DW_KEY_PREFIX,
    DW_KEY_SUFFIX,
    DW_KEY_INFIX, // Never empty.
    DW_KEY_TYPE,  // The string names the probe's entity type.
};

struct dw_key {
    enum dw_key_match match;
    struct dw_value value;
};

struct dw_guard {
    uint32_t probe;
    enum dw_kind needs; // A probe of another kind is an error. DW_NULL takes any.
    bool ancestors;     // The probe's ancestors are tried too, as `in` does.
    struct dw_key *keys;
    size_t key_count;
    uint32_t resume; // Where the rule's code goes on once this guard and those before it match.
};

enum { DW_GUARDS_MAX = 12 };

static inline bool dw_kind_is_key(enum dw_kind kind)
{
    return kind == DW_BOOL || kind == DW_LONG || kind == DW_STRING || kind == DW_ENTITY;
}

// Finds a key that every match of `pattern` has. True if having it is enough to match.
bool dw_pattern_key(const struct dw_pattern *pattern, struct dw_key *key);
