#include <fnmatch.h>

#include "tests/unit/types/fixture.h"

static unsigned next_random(unsigned *state, unsigned below)
{
    *state = *state * 1103515245 + 12345;
    return (*state >> 16) % below;
}

TEST(a_set_holds_each_item_once_in_order)
{
    enum { RANGE = 150 };
    unsigned seed = 1;
    for (size_t count = 0; count < 200; count++) {
        struct dw_value items[200];
        bool present[RANGE] = { 0 };
        for (size_t i = 0; i < count; i++) {
            items[i] = dw_long(next_random(&seed, RANGE));
            present[items[i].number] = true;
        }
        struct dw_value set = dw_set(items, count);
        for (size_t i = 1; i < set.len; i++)
            assert_true(set.items[i - 1].number < set.items[i].number);
        for (int number = 0; number < RANGE; number++)
            assert_int_equal(dw_set_contains(set, dw_long(number)), present[number]);
    }
}

TEST(a_record_sorts_its_fields_and_drops_null_ones)
{
    FIXTURE(fixture);
    struct dw_field fields[] = {
        { DW_STR("z"), dw_long(1) }, { DW_STR("gone"), { 0 } },    { DW_STR("é"), dw_bool(true) },
        { DW_STR(""), dw_long(0) },  { DW_STR("za"), dw_long(2) },
    };
    for (int round = 0; round < 2; round++) {
        struct dw_value record = dw_record(fields, DW_COUNT(fields));
        assert_string_equal(types_show(&fixture, record),
                            "{\"\": 0, \"z\": 1, \"za\": 2, \"é\": true}");
        assert_int_equal(dw_record_get(record, DW_STR("za")).number, 2);
        assert_int_equal(dw_record_get(record, DW_STR("gone")).kind, DW_NULL);
    }
}

TEST(a_copy_is_equal_and_hashes_alike_and_other_values_differ)
{
    FIXTURE(fixture);
    struct dw_uid user = { DW_STR("User"), DW_STR("a") }, group = { DW_STR("Group"), DW_STR("a") };
    struct dw_ip host = { { 10, 0, 0, 1 }, 32, false }, range = { { 10, 0, 0, 1 }, 8, false };
    struct dw_value items[] = { dw_entity(&user), dw_string(DW_STR("a")) };
    struct dw_field fields[] = { { DW_STR("a"), dw_set(items, 2) } };
    struct dw_value values[] = {
        { 0 },
        dw_bool(true),
        dw_long(1),
        { .kind = DW_DECIMAL, .number = 1 },
        dw_string(DW_STR("")),
        dw_string(DW_STR("a")),
        dw_entity(&user),
        dw_entity(&group),
        { .kind = DW_IP, .ip = &host },
        { .kind = DW_IP, .ip = &range },
        dw_set(NULL, 0),
        dw_record(NULL, 0),
        fields[0].value,
        dw_record(fields, 1),
    };
    for (size_t i = 0; i < DW_COUNT(values); i++) {
        struct dw_value copy;
        assert_true(dw_value_copy(&fixture.arena, values[i], &copy));
        for (size_t j = 0; j < DW_COUNT(values); j++) {
            assert_int_equal(dw_value_equal(copy, values[j]), i == j);
            assert_int_equal(dw_value_hash(copy, 7) == dw_value_hash(values[j], 7), i == j);
            assert_int_equal(dw_value_compare(copy, values[j]) < 0,
                             dw_value_compare(values[j], copy) > 0);
        }
    }
}

TEST(extension_values_follow_cedars_spelling)
{
    static const struct {
        enum dw_kind kind;
        const char *text, *canonical; // NULL if it is malformed.
    } cases[] = {
        { DW_DECIMAL, "002.50", "2.5" },
        { DW_DECIMAL, "-0.0001", "-0.0001" },
        { DW_DECIMAL, "-922337203685477.5808", "-922337203685477.5808" },
        { DW_DECIMAL, "922337203685477.5808", NULL },
        { DW_DECIMAL, "99999999999999999999999999999999999999999999.0", NULL },
        { DW_DECIMAL, "1", NULL },
        { DW_DECIMAL, "1.", NULL },
        { DW_DECIMAL, ".1", NULL },
        { DW_DECIMAL, "+1.0", NULL },
        { DW_DECIMAL, "1.00000", NULL },
        { DW_DURATION, "1d2h3m4s5ms", "93784005ms" },
        { DW_DURATION, "-1m1ms", "-60001ms" },
        { DW_DURATION, "-9223372036854775808ms", "-9223372036854775808ms" },
        { DW_DURATION, "9223372036854775808ms", NULL },
        { DW_DURATION, "1s1m", NULL },
        { DW_DURATION, "1ms1ms", NULL },
        { DW_DURATION, "1", NULL },
        { DW_DURATION, "-", NULL },
        { DW_DATETIME, "2024-02-29", "2024-02-29T00:00:00.000Z" },
        { DW_DATETIME, "0000-03-01", "0000-03-01T00:00:00.000Z" },
        { DW_DATETIME, "1970-01-01T00:00:00.001+0130", "1969-12-31T22:30:00.001Z" },
        { DW_DATETIME, "2100-02-29", NULL },
        { DW_DATETIME, "2024-01-01T23:59:60Z", NULL },
        { DW_DATETIME, "2024-01-01T00:00:00", NULL },
        { DW_DATETIME, "2024-01-01T00:00:00+2400", NULL },
        { DW_IP, "10.0.0.1/32", "10.0.0.1" },
        { DW_IP, "10.0.0.1/0", "10.0.0.1/0" },
        { DW_IP, "0:0:0:0:0:FFFF:102:304/96", "::ffff:102:304/96" },
        { DW_IP, "1:0:0:2:0:0:0:0", "1:0:0:2::" },
        { DW_IP, "::ffff:1.2.3.4", NULL },
        { DW_IP, "010.0.0.1", NULL },
        { DW_IP, "10.0.0.1/08", NULL },
        { DW_IP, "10.0.0.1/33", NULL },
        { DW_IP, "10.0.0.1/", NULL },
    };
    for (size_t i = 0; i < DW_COUNT(cases); i++) {
        dw_autobuf struct dw_buf printed = { 0 };
        struct dw_ip ip;
        struct dw_value value;
        bool ok = dw_extension_parse(cases[i].kind, dw_str_of(cases[i].text), &ip, &value) &&
                  dw_extension_print(&printed, value);
        if (ok != (cases[i].canonical != NULL) ||
            (ok && strcmp(printed.data, cases[i].canonical) != 0))
            fail_msg("%s gave '%s'", cases[i].text, dw_buf_text(&printed));
    }
}

TEST(printed_strings_are_safe_for_a_terminal)
{
    FIXTURE(fixture);
    assert_string_equal(types_show(&fixture, dw_string(DW_STR("a\"\\\n\0\x1b\xff\xe2\x80\xa8é"))),
                        "\"a\\\"\\\\\\n\\0\\u{1b}\\xff\\u{2028}é\"");
}

TEST(patterns_agree_with_fnmatch)
{
    unsigned seed = 2;
    for (int round = 0; round < 50000; round++) {
        char glob[8] = { 0 }, text[9] = { 0 };
        for (unsigned i = 0, len = next_random(&seed, sizeof(glob)); i < len; i++)
            glob[i] = "ab*"[next_random(&seed, 3)];
        for (unsigned i = 0, len = next_random(&seed, sizeof(text)); i < len; i++)
            text[i] = "ab"[next_random(&seed, 2)];
        struct dw_str pieces[sizeof(glob)];
        struct dw_pattern pattern = { pieces, 0 };
        for (const char *at = glob; at <= glob + strlen(glob); at += strcspn(at, "*") + 1)
            pieces[pattern.count++] = (struct dw_str){ at, strcspn(at, "*") };
        if (dw_pattern_matches(&pattern, dw_str_of(text)) != (fnmatch(glob, text, 0) == 0))
            fail_msg("'%s' like '%s'", text, glob);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_set_holds_each_item_once_in_order),
        cmocka_unit_test(a_record_sorts_its_fields_and_drops_null_ones),
        cmocka_unit_test(a_copy_is_equal_and_hashes_alike_and_other_values_differ),
        cmocka_unit_test(extension_values_follow_cedars_spelling),
        cmocka_unit_test(printed_strings_are_safe_for_a_terminal),
        cmocka_unit_test(patterns_agree_with_fnmatch),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
