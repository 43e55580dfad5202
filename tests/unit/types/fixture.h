// What the tests of schemas and data share.
#pragma once

#include "lang/types/conform.h"
#include "tests/unit/unit.h"

struct types_fixture {
    struct dw_arena arena;
    struct dw_diags diags;
};

void types_fixture_free(struct types_fixture *fixture);
#define FIXTURE(name) DW_CLEANUP(types_fixture_free) struct types_fixture name = { 0 }

const struct dw_source *types_source(struct types_fixture *fixture, const char *text);
// Fails the test unless the schema is valid.
const struct dw_schema *types_schema(struct types_fixture *fixture, const char *text);

// With a NULL `wanted` there must be no error; otherwise the printed findings must hold it.
void types_expect(const struct types_fixture *fixture, const char *input, const char *wanted);
// The same for one error, whose message is NULL if there was none.
void types_expect_message(const char *input, const char *message, const char *wanted);
// The value as Cedar text.
const char *types_show(struct types_fixture *fixture, struct dw_value value);
