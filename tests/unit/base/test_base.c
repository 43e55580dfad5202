#include <sys/socket.h>

#include "base/arena.h"
#include "base/file.h"
#include "base/message.h"
#include "base/path.h"
#include "base/text.h"
#include "tests/unit/unit.h"

TEST(pushed_elements_survive_growth)
{
    dw_autoarena struct dw_arena arena = { 0 };
    size_t *items = NULL;
    size_t count = 0;
    for (size_t i = 0; i < 5000; i++) {
        size_t *slot = DW_PUSH(&arena, items, count);
        assert_non_null(slot);
        *slot = i;
    }
    for (size_t i = 0; i < count; i++)
        assert_int_equal(items[i], i);
}

TEST(arena_refuses_past_its_limit)
{
    dw_autoarena struct dw_arena arena = { .limit = 8192 };
    assert_non_null(dw_arena_array(&arena, 1000, 1));
    assert_null(dw_arena_array(&arena, 9000, 1));
    assert_null(dw_arena_array(&arena, SIZE_MAX, 2));
    assert_true(arena.failed);
}

TEST(buffer_failure_is_sticky)
{
    dw_autobuf struct dw_buf buf = { .limit = 4 };
    dw_buf_printf(&buf, "%d", 123);
    dw_buf_add_text(&buf, "45");
    dw_buf_add_char(&buf, '6');
    assert_true(buf.failed);
    assert_string_equal(dw_buf_text(&buf), "123");
}

TEST(errors_nest_and_name_their_cause)
{
    struct dw_error err;
    assert_false(dw_fail(&err, ENOENT, "open '%s'", "x"));
    assert_false(dw_fail_wrap(&err, "load"));
    assert_string_equal(err.message, "load: open 'x': No such file or directory");
}

TEST(escaping_leaves_only_plain_text)
{
    static const char *const cases[][2] = {
        { "caf\xc3\xa9", "caf\xc3\xa9" },
        { "a\nb\x1b[2J", "a\\x0ab\\x1b[2J" },
        { "\xc2\x9b", "\\u{9b}" },
        { "\xc0\xaf", "\\xc0\\xaf" },
        { "\xed\xa0\x80", "\\xed\\xa0\\x80" },
        { "\xe2\x82", "\\xe2\\x82" },
        { "\xe2\x80\xa8", "\\u{2028}" },
    };
    for (size_t i = 0; i < DW_COUNT(cases); i++) {
        dw_autobuf struct dw_buf out = { 0 };
        dw_text_escape(&out, dw_str_of(cases[i][0]));
        assert_string_equal(dw_buf_text(&out), cases[i][1]);
    }
}

TEST(every_scalar_value_round_trips)
{
    dw_autobuf struct dw_buf out = { 0 };
    for (uint32_t c = 0; c <= 0x10ffff; c = c == 0xd7ff ? 0xe000 : c + 1) {
        uint32_t decoded = 0;
        dw_buf_clear(&out);
        dw_utf8_encode(&out, c);
        if (dw_utf8_decode(dw_buf_str(&out), &decoded) != out.len || decoded != c)
            fail_msg("U+%x", c);
    }
}

TEST(nearest_word_is_close_or_absent)
{
    struct dw_nearest typo = { .wanted = DW_STR("hots") };
    struct dw_nearest unrelated = { .wanted = DW_STR("banana") };
    static const char *const known[] = { "port", "host", "path" };
    for (size_t i = 0; i < DW_COUNT(known); i++) {
        dw_nearest_offer(&typo, dw_str_of(known[i]));
        dw_nearest_offer(&unrelated, dw_str_of(known[i]));
    }
    assert_true(dw_str_is(typo.best, "host"));
    assert_null(unrelated.best.data);
}

TEST(paths_nest_by_whole_components)
{
    assert_string_equal(dw_path_below("/a/b/c", "/a"), "b/c");
    assert_string_equal(dw_path_below("/a", "/a"), "");
    assert_string_equal(dw_path_below("/a", "/"), "a");
    assert_null(dw_path_below("/ab", "/a"));
}

TEST(an_oversized_file_is_refused)
{
    dw_autobuf struct dw_buf out = { 0 };
    struct dw_error err;
    assert_false(dw_file_read("/dev/zero", 100, &out, &err));
    assert_int_equal(err.code, EFBIG);
}

TEST(messages_carry_descriptors_or_fail_whole)
{
    int pair[2];
    char bytes[4];
    assert_int_equal(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, pair), 0);
    struct dw_fds sent = { { pair[0], pair[1] }, 2 };
    struct dw_fds got;
    assert_true(dw_message_send(pair[0], DW_STR("abc"), &sent));
    assert_int_equal(dw_message_receive(pair[1], bytes, sizeof bytes, &got), 3);
    assert_int_equal(got.count, 2);
    dw_fds_close(&got);

    assert_true(dw_message_send(pair[0], DW_STR("too long"), &sent));
    assert_int_equal(dw_message_receive(pair[1], bytes, sizeof bytes, &got), -1);
    assert_int_equal(errno, EMSGSIZE);
    assert_int_equal(got.count, 0);
    dw_fds_close(&sent);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pushed_elements_survive_growth),
        cmocka_unit_test(arena_refuses_past_its_limit),
        cmocka_unit_test(buffer_failure_is_sticky),
        cmocka_unit_test(errors_nest_and_name_their_cause),
        cmocka_unit_test(escaping_leaves_only_plain_text),
        cmocka_unit_test(every_scalar_value_round_trips),
        cmocka_unit_test(nearest_word_is_close_or_absent),
        cmocka_unit_test(paths_nest_by_whole_components),
        cmocka_unit_test(an_oversized_file_is_refused),
        cmocka_unit_test(messages_carry_descriptors_or_fail_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
