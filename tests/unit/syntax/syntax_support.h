// What the parser's tests share.
#pragma once

#include "lang/policy.h"

// A short predicate for the tables, and the same as it is printed back.
#define EVENT(id) "A::Action::\"" id "\"::request"
#define P EVENT("p")
#define Q EVENT("q")

// Parses `text` as "policy.dw". Appends its rules as Dogwood text, or else its findings.
bool syntax_reprint(const char *text, struct dw_buf *out);
