#include "tests/unit/types/fixture.h"

void types_fixture_free(struct types_fixture *fixture)
{
    dw_diags_free(&fixture->diags);
    dw_arena_free(&fixture->arena);
}

const struct dw_source *types_source(struct types_fixture *fixture, const char *text)
{
    const struct dw_source *source =
        dw_source_from_text(&fixture->arena, "in", dw_str_of(text), &fixture->diags);
    assert_non_null(source);
    return source;
}

const struct dw_schema *types_schema(struct types_fixture *fixture, const char *text)
{
    const struct dw_schema *schema =
        dw_schema_parse(&fixture->arena, types_source(fixture, text), &fixture->diags);
    types_expect(fixture, text, NULL);
    assert_non_null(schema);
    return schema;
}

void types_expect_message(const char *input, const char *message, const char *wanted)
{
    if (wanted ? !message || !strstr(message, wanted) : message != NULL)
        fail_msg("%.400s\nwanted: %s\ngot: %s", input, wanted ? wanted : "no error",
                 message ? message : "no error");
}

void types_expect(const struct types_fixture *fixture, const char *input, const char *wanted)
{
    dw_autobuf struct dw_buf printed = { 0 };
    dw_diags_print(&printed, &fixture->diags);
    types_expect_message(input, fixture->diags.errors ? dw_buf_text(&printed) : NULL, wanted);
}

const char *types_show(struct types_fixture *fixture, struct dw_value value)
{
    dw_autobuf struct dw_buf printed = { 0 };
    dw_value_print(&printed, value);
    return dw_arena_copy(&fixture->arena, dw_buf_str(&printed));
}
