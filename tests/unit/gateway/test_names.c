#include "config/egress/names.h"
#include "gateway/net/address.h"
#include "gateway/net/dns.h"
#include "tests/unit/unit.h"

#include "config/egress/wire.h"

TEST(authorities_have_one_spelling)
{
    static const char *const cases[][2] = {
        { "API.Example.COM.:443", "api.example.com:443" },
        { "_srv.a-b.test", "_srv.a-b.test" },
        { "[2001:DB8:0::1]:8", "[2001:db8::1]:8" },
        { "192.0.2.1", "192.0.2.1" },
        { "", NULL },
        { "a..b", NULL },
        { "a.test..", NULL },
        { "a b", NULL },
        { "a,b", NULL },
        { "user@a.test", NULL },
        { "a.test:", NULL },
        { "a.test:0", NULL },
        { "a.test:65536", NULL },
        { "a.test:4294967739", NULL },
        { "::1", NULL },
        { "[a.test]", NULL },
        { "[::1", NULL },
        { "[::1]x", NULL },
        { "[fe80::1%eth0]", NULL },
        { "0x7f.1", NULL },
        { "2130706433", NULL },
        { "010.0.0.1", NULL },
        { "b\xc3\xbc.test", NULL },
    };
    for (size_t i = 0; i < DW_COUNT(cases); i++) {
        struct dw_authority parsed;
        dw_autobuf struct dw_buf printed = { 0 };
        bool ok = dw_authority_parse(dw_str_of(cases[i][0]), &parsed);
        if (ok)
            dw_authority_print(&printed, parsed.host, parsed.port);
        if (ok != (cases[i][1] != NULL) || (ok && strcmp(dw_buf_text(&printed), cases[i][1]) != 0))
            fail_msg("%s: got '%s'", cases[i][0], dw_buf_text(&printed));
    }
}

TEST(paths_have_one_spelling)
{
    static const char *const cases[][2] = {
        { "/", "/" },
        { "/a//b/", "/a//b/" },
        { "/%41%7e%2f%c3%a9", "/A~%2F%C3%A9" },
        { "/a/./b/../c", "/a/c" },
        { "/a/%2e%2E/b", "/b" },
        { "/../../a", "/a" },
        { "/a/..", "/" },
        { "/a/b/.", "/a/b/" },
        { "/a//../b", "/a/b" },
        { "/..a/...", "/..a/..." },
        { "/a\\..\\b \xff", "/a%5C..%5Cb%20%FF" },
        { "/%252e%252e/", "/%252e%252e/" },
        { "/m:0;v=1@x", "/m:0;v=1@x" },
        { "", NULL },
        { "a", NULL },
        { "/%", NULL },
        { "/%4", NULL },
        { "/%zz", NULL },
        { "/a#b", NULL },
    };
    for (size_t i = 0; i < DW_COUNT(cases); i++) {
        dw_autobuf struct dw_buf path = { 0 };
        bool ok = dw_url_path_canonical(dw_str_of(cases[i][0]), &path);
        if (ok != (cases[i][1] != NULL) || (ok && strcmp(dw_buf_text(&path), cases[i][1]) != 0))
            fail_msg("%s: got '%s'", cases[i][0], dw_buf_text(&path));
    }
}

TEST(the_floor_covers_an_address_however_it_is_wrapped)
{
    static const struct {
        const char *text, *ip4;
        enum dw_address_class class;
    } cases[] = {
        { "192.0.2.9", "192.0.2.9", DW_ADDRESS_ORDINARY },
        { "10.0.0.1", "10.0.0.1", DW_ADDRESS_ORDINARY },
        { "169.255.0.1", "169.255.0.1", DW_ADDRESS_ORDINARY },
        { "2001:db8::1", "", DW_ADDRESS_ORDINARY },
        { "::ffff:192.0.2.9", "192.0.2.9", DW_ADDRESS_ORDINARY },
        { "64:ff9b:1::c000:209", "", DW_ADDRESS_ORDINARY },
        { "127.9.9.9", "127.9.9.9", DW_ADDRESS_LOOPBACK },
        { "0.0.0.0", "0.0.0.0", DW_ADDRESS_LOOPBACK },
        { "::", "", DW_ADDRESS_LOOPBACK },
        { "::1", "", DW_ADDRESS_LOOPBACK },
        { "::ffff:127.0.0.1", "127.0.0.1", DW_ADDRESS_LOOPBACK },
        { "169.254.169.254", "169.254.169.254", DW_ADDRESS_BARRED },
        { "100.100.100.200", "100.100.100.200", DW_ADDRESS_BARRED },
        { "168.63.129.16", "168.63.129.16", DW_ADDRESS_BARRED },
        { "febf::1", "", DW_ADDRESS_BARRED },
        { "fd00:ec2::254", "", DW_ADDRESS_BARRED },
        { "::a9fe:1", "169.254.0.1", DW_ADDRESS_BARRED },
        { "::ffff:0:a9fe:1", "169.254.0.1", DW_ADDRESS_BARRED },
        { "64:ff9b::a9fe:1", "169.254.0.1", DW_ADDRESS_BARRED },
        { "2002:a9fe:1::", "169.254.0.1", DW_ADDRESS_BARRED },
        { "2001::5601:fffe", "169.254.0.1", DW_ADDRESS_BARRED },
    };
    for (size_t i = 0; i < DW_COUNT(cases); i++) {
        struct dw_address address;
        if (!dw_address_parse(cases[i].text, &address) || address.class != cases[i].class ||
            strcmp(address.ip4, cases[i].ip4) != 0)
            fail_msg("%s: class %d, ip4 '%s'", cases[i].text, address.class, address.ip4);
    }
}

#define QUERY "\x12\x34\1\0\0\1\0\0\0\0\0\0"

TEST(the_resolver_answers_only_what_it_understands)
{
    static const struct {
        const char *name;
        struct dw_str query;
        int code, answers; // A code of -1 is silence.
    } cases[] = {
        { "address", DW_STR_INIT(QUERY "\1A\4test\0\0\1\0\1"), 0, 1 },
        { "IPv6", DW_STR_INIT(QUERY "\1a\4test\0\0\x1c\0\1"), 0, 0 },
        { "dot in a label", DW_STR_INIT(QUERY "\6a.test\0\0\1\0\1"), 3, 0 },
        { "pointer", DW_STR_INIT(QUERY "\xc0\x0c\0\1\0\1"), 1, 0 },
        { "cut off", DW_STR_INIT(QUERY "\1a\4te"), 1, 0 },
        { "no header", DW_STR_INIT("\x12\x34"), -1, 0 },
        { "a reply", DW_STR_INIT("\x12\x34\x81\0\0\1\0\0\0\0\0\0\0\0\1\0\1"), -1, 0 },
    };
    struct dw_dns_names names = { 0 };
    for (size_t i = 0; i < DW_COUNT(cases); i++) {
        dw_autobuf struct dw_buf reply = { 0 };
        bool answered = dw_dns_answer(&names, cases[i].query, &reply);
        if ((answered ? reply.data[3] & 15 : -1) != cases[i].code ||
            (answered && reply.data[7] != cases[i].answers))
            fail_msg("%s", cases[i].name);
    }
    assert_string_equal(dw_dns_name_of(&names, DW_STUB_BASE + 1), "a.test");
    assert_null(dw_dns_name_of(&names, DW_STUB_BASE));
    assert_null(dw_dns_name_of(&names, DW_STUB_BASE + 2));
    dw_dns_names_free(&names);
}

TEST(a_full_resolver_fails_new_names_and_keeps_the_old)
{
    struct dw_dns_names names = { 0 };
    for (int i = 0; i <= DW_DNS_NAMES_MAX + 1; i++) {
        dw_autobuf struct dw_buf query = { 0 };
        dw_autobuf struct dw_buf reply = { 0 };
        dw_buf_add_str(&query, DW_STR(QUERY));
        dw_buf_printf(&query, "\6n%05d", i % (DW_DNS_NAMES_MAX + 1));
        dw_buf_add_str(&query, DW_STR("\0\0\1\0\1"));
        assert_true(dw_dns_answer(&names, dw_buf_str(&query), &reply));
        assert_int_equal(reply.data[3] & 15, i == DW_DNS_NAMES_MAX ? 2 : 0);
    }
    dw_dns_names_free(&names);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(authorities_have_one_spelling),
        cmocka_unit_test(paths_have_one_spelling),
        cmocka_unit_test(the_floor_covers_an_address_however_it_is_wrapped),
        cmocka_unit_test(the_resolver_answers_only_what_it_understands),
        cmocka_unit_test(a_full_resolver_fails_new_names_and_keeps_the_old),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
