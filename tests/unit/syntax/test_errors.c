// The exact text of the parser's findings.
#include "base/file.h"
#include "tests/unit/syntax/syntax_support.h"
#include "tests/unit/unit.h"

static void assert_findings(const char *text, const char *expected)
{
    dw_autobuf struct dw_buf printed = { 0 };
    if (syntax_reprint(text, &printed) || !dw_str_is(dw_buf_str(&printed), expected))
        fail_msg("%s\ngave\n%s\nnot\n%s", text, dw_buf_text(&printed), expected);
}

// A case is its policy in lines that start with "> ", then its findings, then a blank line.
TEST(every_case_of_the_table)
{
    dw_autobuf struct dw_buf table = { 0 }, text = { 0 }, expected = { 0 };
    struct dw_error err;
    assert_true(dw_file_read("tests/unit/syntax/errors.txt", DW_SOURCE_MAX, &table, &err));
    dw_buf_add_char(&table, '\n');

    size_t cases = 0;
    struct dw_str rest = dw_buf_str(&table), line, mark;
    while (dw_str_split(&rest, '\n', &line)) {
        if (dw_str_starts(line, DW_STR("> ")) && dw_str_take(&line, 2, &mark)) {
            dw_buf_printf(&text, "%.*s\n", DW_STR_ARGS(line));
        } else if (line.len > 0) {
            dw_buf_printf(&expected, "%.*s\n", DW_STR_ARGS(line));
        } else {
            assert_findings(dw_buf_text(&text), dw_buf_text(&expected));
            dw_buf_clear(&text);
            dw_buf_clear(&expected);
            cases++;
        }
    }
    assert_true(cases > 80);
}

TEST(invisible_characters_are_named)
{
    assert_findings("permit\xc2\xa0();",
                    "policy.dw:1:7: error: there is an invisible character here, U+00A0\n"
                    "  1 | permit\xc2\xa0();\n"
                    "    |       ^\n"
                    "help: delete it, or replace it with a plain space\n");
}

TEST(a_long_line_is_cut_around_the_caret)
{
    dw_autobuf struct dw_buf text = { 0 }, printed = { 0 };
    dw_buf_printf(&text, "permit (%*s=%*s);", 5000, "", 5000, "");
    assert_false(syntax_reprint(dw_buf_text(&text), &printed));
    assert_non_null(strstr(dw_buf_text(&printed), "policy.dw:1:5009: "));
    assert_true(printed.len < 500);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_case_of_the_table),
        cmocka_unit_test(invisible_characters_are_named),
        cmocka_unit_test(a_long_line_is_cut_around_the_caret),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
