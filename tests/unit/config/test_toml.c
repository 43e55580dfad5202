#include "config/reader.h"
#include "config/units.h"
#include "tests/unit/unit.h"

static struct dw_toml *parse(struct dw_arena *arena, struct dw_str text, struct dw_error *err)
{
    return dw_toml_parse(arena, "box.toml", text, err);
}

TEST(reads_every_kind_of_value)
{
    dw_autoarena struct dw_arena arena = { 0 };
    struct dw_error err;
    const struct dw_toml *root = parse(&arena,
                                       DW_STR("\xef\xbb\xbf"
                                              "a.\"\u00e9 b\" = \"x\\t\\u00e9\" # note\r\n"
                                              "long = \"\"\"\r\none \\\r\n  two\r\n\"\"\"\"\r\n"
                                              "n = [0x1f, -1_000, 1e3, true, 2024-02-29]\r\n"
                                              "[[t]]\r\n[[t]]\r\n[t.u]\r\nv = { w = 'a\\b' }"),
                                       &err);
    assert_non_null(root);
    assert_string_equal(dw_toml_get(dw_toml_get(root, "a"), "\u00e9 b")->text.data, "x\t\u00e9");
    assert_string_equal(dw_toml_get(root, "long")->text.data, "one two\n\"");
    struct dw_toml **numbers = dw_toml_get(root, "n")->items;
    assert_int_equal(numbers[0]->integer, 31);
    assert_int_equal(numbers[1]->integer, -1000);
    assert_true(numbers[2]->real == 1000.0 && numbers[3]->truth);
    assert_int_equal(numbers[4]->kind, DW_TOML_LOCAL_DATE);
    const struct dw_toml *second = dw_toml_get(root, "t")->items[1];
    const struct dw_toml *w = dw_toml_get(dw_toml_get(dw_toml_get(second, "u"), "v"), "w");
    assert_string_equal(w->text.data, "a\\b");
    dw_autobuf struct dw_buf name = { 0 };
    dw_toml_name(&name, w);
    assert_string_equal(dw_buf_text(&name), "t[1].u.v.w");
}

TEST(errors_name_the_place_and_the_cause)
{
    static const struct {
        struct dw_str text;
        const char *message;
    } cases[] = {
        { DW_STR_INIT("a = 1\na = 2"), "box.toml:2:1: this key is already defined, on line 1" },
        { DW_STR_INIT("[a]\n[a]"), "box.toml:2:2: this key is already defined" },
        { DW_STR_INIT("a = {}\n[a.b]"), "already defined" },
        { DW_STR_INIT("a.b = 1\n[a]"), "already defined" },
        { DW_STR_INIT("a = []\n[[a]]"), "already defined" },
        { DW_STR_INIT("a = \u201cx\u201d"), "box.toml:1:5: expected a value, found a curly quote" },
        { DW_STR_INIT("a = \"x\u201d\n"), "a curly quote does not close it" },
        { DW_STR_INIT("a\u00a0= 1"), "non-breaking space" },
        { DW_STR_INIT("\xff\xfe"
                      "a\0=\0"),
          "UTF-16" },
        { DW_STR_INIT("a\0=\0"), "UTF-16" },
        { DW_STR_INIT("a = 'caf\xe9'"), "box.toml:1:9: this is not UTF-8" },
        { DW_STR_INIT("a = 1\0"), "a NUL byte" },
        { DW_STR_INIT("a = 1\rb = 2"), "carriage return" },
        { DW_STR_INIT("a = src/main"), "text needs quotes" },
        { DW_STR_INIT("a = \"C:\\dir\""), "unknown escape" },
        { DW_STR_INIT("a = \"\\ud800\""), "no such character" },
        { DW_STR_INIT("a = 9223372036854775808"), "does not fit" },
        { DW_STR_INIT("a = 2023-02-29"), "no such date" },
        { DW_STR_INIT("a = [1"), "expected `,` or `]`, found the end of the file" },
        { DW_STR_INIT("a = '\x1b[2J'"), "  1 | a = '\\x1b[2J'" },
    };
    for (size_t i = 0; i < DW_COUNT(cases); i++) {
        dw_autoarena struct dw_arena arena = { 0 };
        struct dw_error err = { 0 };
        if (parse(&arena, cases[i].text, &err) || !strstr(err.message, cases[i].message))
            fail_msg("wanted '%s', got '%s'", cases[i].message, err.message);
    }
}

TEST(input_past_a_limit_is_refused)
{
    static const struct {
        const char *start, *repeated, *message;
        size_t times;
    } cases[] = {
        { "a = ", "[", "levels deep", 100000 },
        { "a = ", "{a=", "levels deep", 100000 },
        { "", "a.", "levels deep", 100000 },
        { "[", "a.", "levels deep", 100000 },
        { "", "\n", "larger than", DW_TOML_SIZE_MAX + 1 },
    };
    for (size_t i = 0; i < DW_COUNT(cases); i++) {
        dw_autoarena struct dw_arena arena = { 0 };
        dw_autobuf struct dw_buf text = { 0 };
        struct dw_error err;
        dw_buf_add_text(&text, cases[i].start);
        for (size_t n = 0; n < cases[i].times; n++)
            dw_buf_add_text(&text, cases[i].repeated);
        assert_null(parse(&arena, dw_buf_str(&text), &err));
        assert_non_null(strstr(err.message, cases[i].message));
    }
}

TEST(a_large_table_finds_each_key)
{
    dw_autoarena struct dw_arena arena = { 0 };
    dw_autobuf struct dw_buf text = { 0 };
    struct dw_error err;
    for (int i = 0; i < 60000; i++)
        dw_buf_printf(&text, "k%d=%d\n", i, i);
    const struct dw_toml *root = parse(&arena, dw_buf_str(&text), &err);
    assert_non_null(root);
    for (int i = 0; i < 60000; i += 7)
        assert_int_equal(dw_toml_get(root, dw_arena_printf(&arena, "k%d", i))->integer, i);
    assert_null(dw_toml_get(root, "k60000"));
}

TEST(an_unknown_key_shows_its_line_and_the_nearest)
{
    dw_autoarena struct dw_arena arena = { 0 };
    struct dw_error err;
    const struct dw_toml *root = parse(&arena, DW_STR("[agent]\n\tcomand = [\"\\u0000\"]\n"), &err);
    const struct dw_toml *agent = dw_toml_get(root, "agent");
    assert_false(dw_read_keys(agent, DW_WORDS("env", "command"), &err));
    assert_string_equal(err.message, "box.toml:2:2: agent.comand: unknown key\n"
                                     "  2 |  comand = [\"\\u0000\"]\n"
                                     "    |  ^^^^^^\n"
                                     "help: did you mean `command`?");
    struct dw_strings words = { 0 };
    assert_false(dw_read_strings(&arena, agent, "comand", &words, &err));
    assert_non_null(strstr(err.message, "2:12: agent.comand[0]: the string holds a NUL"));
    bool truth = true;
    assert_false(dw_read_bool(root, "agent", &truth, &err));
    assert_non_null(strstr(err.message, "expected true or false, found a table"));
    assert_true(dw_read_bool(NULL, "absent", &truth, &err) && truth);
}

TEST(units_are_read_as_people_write_them)
{
    static const struct {
        bool (*parse)(const char *text, uint64_t *amount);
        const char *text;
        uint64_t amount; // 0 if it is refused.
    } cases[] = {
        { dw_parse_bytes, "4096", 4096 },       { dw_parse_bytes, "512MB", 512 << 20 },
        { dw_parse_bytes, "1.5 GiB", 3 << 29 }, { dw_parse_bytes, "2k", 2048 },
        { dw_parse_bytes, "1G 2M", 0 },         { dw_parse_bytes, "-1", 0 },
        { dw_parse_bytes, "99999999999T", 0 },  { dw_parse_bytes, "", 0 },
        { dw_parse_seconds, "90", 90 },         { dw_parse_seconds, "1h30m", 5400 },
        { dw_parse_seconds, "0.2s", 1 },        { dw_parse_seconds, "2 days", 172800 },
        { dw_parse_seconds, "1h30", 0 },        { dw_parse_seconds, "5ms", 0 },
        { dw_parse_seconds, "1.", 0 },          { dw_parse_seconds, "99999999999999999999999", 0 },
    };
    for (size_t i = 0; i < DW_COUNT(cases); i++) {
        uint64_t amount = 0;
        bool ok = cases[i].parse(cases[i].text, &amount);
        if (ok != (cases[i].amount != 0) || (ok && amount != cases[i].amount))
            fail_msg("'%s'", cases[i].text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_every_kind_of_value),
        cmocka_unit_test(errors_name_the_place_and_the_cause),
        cmocka_unit_test(input_past_a_limit_is_refused),
        cmocka_unit_test(a_large_table_finds_each_key),
        cmocka_unit_test(an_unknown_key_shows_its_line_and_the_nearest),
        cmocka_unit_test(units_are_read_as_people_write_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
