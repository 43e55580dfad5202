#include "lang/syntax/lexical.h"
#include "tests/unit/unit.h"

static const struct dw_source *source_of(struct dw_arena *arena, struct dw_str text)
{
    dw_autodiags struct dw_diags diags = { 0 };
    const struct dw_source *source = dw_source_from_text(arena, "policy.dw", text, &diags);
    assert_non_null(source);
    return source;
}

static void assert_printed(const struct dw_diags *diags, const char *expected)
{
    dw_autobuf struct dw_buf out = { 0 };
    dw_diags_print(&out, diags);
    assert_string_equal(dw_buf_text(&out), expected);
}

TEST(finding_outlives_its_source)
{
    struct dw_arena arena = { 0 };
    dw_autodiags struct dw_diags diags = { 0 };
    const struct dw_source *source = source_of(&arena, DW_STR("a\r\n\t\"é\x1b\".hots;\r\n"));
    dw_diag_error(&diags, ((struct dw_span){ source, 10, 14 }), "no attribute `%s`", "hots");
    dw_diag_suggest(&diags, DW_STR("host"));
    dw_arena_free(&arena);
    assert_printed(&diags, "policy.dw:2:7: error: no attribute `hots`\n"
                           "  2 |     \"é\\x1b\".hots;\n"
                           "    |             ^^^^\n"
                           "help: did you mean `host`?\n");
}

TEST(warnings_cannot_crowd_out_an_error)
{
    dw_autodiags struct dw_diags diags = { 0 };
    for (int i = 0; i < DW_DIAGS_MAX + 5; i++)
        dw_diag_add(&diags, DW_SEVERITY_WARNING, NULL, (struct dw_span){ 0 }, "w");
    dw_diag_error(&diags, (struct dw_span){ 0 }, "e");
    assert_int_equal(diags.dropped, 5);
    assert_int_equal(diags.warnings, DW_DIAGS_MAX + 5);
    assert_string_equal(diags.items[diags.count - 1].message, "e");
}

TEST(encodings_give_the_same_text)
{
    static const struct dw_str saved[] = {
        DW_STR_INIT("\xef\xbb\xbfxy😀"),
        DW_STR_INIT("\xff\xfex\0y\0\x3d\xd8\0\xde"),
        DW_STR_INIT("\xfe\xff\0x\0y\xd8\x3d\xde\0"),
        DW_STR_INIT("x\0y\0\x3d\xd8\0\xde"),
    };
    dw_autoarena struct dw_arena arena = { 0 };
    for (size_t i = 0; i < DW_COUNT(saved); i++)
        assert_string_equal(source_of(&arena, saved[i])->text.data, "xy😀");
}

TEST(other_bytes_are_refused_with_their_place)
{
    dw_autoarena struct dw_arena arena = { 0 };
    dw_autodiags struct dw_diags diags = { 0 };
    assert_null(dw_source_from_text(&arena, "p", DW_STR("// caf\xe9"), &diags));
    assert_printed(&diags, "p:1:7: error: this file is not UTF-8\n"
                           "  1 | // caf\\xe9\n"
                           "    |       ^^^^\n"
                           "help: save it as UTF-8 text\n");
    assert_null(dw_source_from_text(&arena, "p", DW_STR("abc\0d"), &diags));
    assert_null(dw_source_from_text(&arena, "p", DW_STR("\xff\xfe\x3d\xd8"), &diags));
}

TEST(positions_hold_across_landmarks)
{
    dw_autoarena struct dw_arena arena = { 0 };
    dw_autobuf struct dw_buf text = { 0 };
    for (int i = 0; i < 2000; i++)
        dw_buf_add_text(&text, "éx\r\n");
    const struct dw_source *source = source_of(&arena, dw_buf_str(&text));
    for (size_t i = 0; i < 2000; i++) {
        struct dw_position position = dw_source_position(source, i * 5 + 2);
        assert_int_equal(position.line, i + 1);
        assert_int_equal(position.column, 2);
    }
}

TEST(patterns_decode_as_cedar_does)
{
    static const struct {
        const char *written, *quoted; // NULL: refused.
    } cases[] = {
        { "\"a*\\*b\"", "\"a*\\*b\"" }, { "\"\\x2a\\u{0_0e9}\\'\\0\"", "\"*é'\\0\"" },
        { "\"a\r\nb\"", "\"a\\nb\"" },  { "\"\\u{202e}\"", "\"\\u{202e}\"" },
        { "\"\\x80\"", NULL },          { "\"\\u{d800}\"", NULL },
        { "\"\\u{1234567}\"", NULL },   { "\"\\d\"", NULL },
    };
    for (size_t i = 0; i < DW_COUNT(cases); i++) {
        dw_autoarena struct dw_arena arena = { 0 };
        dw_autodiags struct dw_diags diags = { 0 };
        dw_autobuf struct dw_buf out = { 0 };
        const struct dw_source *source = source_of(&arena, dw_str_of(cases[i].written));
        struct dw_span span = { source, 0, (uint32_t)source->text.len };
        struct dw_pattern pattern;
        bool ok = dw_pattern_decode(&arena, span, &pattern, &diags);
        if (ok)
            dw_pattern_quote(&out, &pattern);
        if (cases[i].quoted ? !dw_str_is(dw_buf_str(&out), cases[i].quoted) : ok)
            fail_msg("%s gave %s", cases[i].written, dw_buf_text(&out));
    }
}

TEST(stdlib_is_built_in)
{
    assert_non_null(strstr(dw_source_builtin("macros.dw")->text.data, "count_within"));
    assert_null(dw_source_builtin("absent.dw"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(finding_outlives_its_source),
        cmocka_unit_test(warnings_cannot_crowd_out_an_error),
        cmocka_unit_test(encodings_give_the_same_text),
        cmocka_unit_test(other_bytes_are_refused_with_their_place),
        cmocka_unit_test(positions_hold_across_landmarks),
        cmocka_unit_test(patterns_decode_as_cedar_does),
        cmocka_unit_test(stdlib_is_built_in),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
