// Deciding an admitted network request again.
#include "tests/unit/engine/rig.h"

#define CONNECTS "count_within(1m, Box::Action::\"net:connect\"::request{})"
#define SECRET "ever Box::Action::\"fs:read\"::response{}"
#define POLICY(condition)                                                                \
    "permit (principal, action, resource);"                                              \
    "forbid (principal, action == Box::Action::\"net:connect\", resource) when temporal" \
    "{ " condition " };"

static struct dw_event event_of(int64_t time, const char *action, const char *kind)
{
    return (struct dw_event){ .time = time,
                              .action = { DW_STR("Box::Action"), dw_str_of(action) },
                              .kind = dw_str_of(kind) };
}

static struct dw_decision connect_at(struct dw_engine *engine, int64_t time)
{
    struct dw_event event = event_of(time, "net:connect", "request");
    return rig_submit(engine, &event);
}

static bool stays_open(struct dw_engine *engine, int64_t time, uint64_t admission)
{
    struct dw_event event = event_of(time, "net:connect", "request");
    struct dw_decision decision;
    dw_engine_redecide(engine, &event, admission, &decision);
    return decision.allowed;
}

TEST(others_using_up_a_rate_limit_do_not_cut_a_flow)
{
    RIG(rig);
    struct dw_engine *engine = rig_engine(&rig, rig_box_policy(&rig, POLICY(CONNECTS " > 1")));
    struct dw_decision first = connect_at(engine, 1);
    assert_true(first.allowed);
    assert_true(stays_open(engine, 1, DW_ADMISSION_NONE));

    struct dw_event other = event_of(2, "net:connect", "request");
    assert_int_equal(rig_observe(engine, &other), DW_EFFECT_COUNTED);
    assert_int_equal(dw_engine_next_expiry(engine, 2), INT64_MAX);
    assert_true(stays_open(engine, 3, first.admission));
    assert_false(stays_open(engine, 3, DW_ADMISSION_NONE));
    assert_false(connect_at(engine, 4).allowed);

    struct dw_error err;
    const char *const reloads[] = { "permit (principal, action == Box::Action::\"fs:read\", "
                                    "resource);" POLICY(CONNECTS " > 1"),
                                    POLICY(CONNECTS " > 2") };
    for (size_t changed = 0; changed < 2; changed++) {
        struct dw_engine *next = rig_engine(&rig, rig_box_policy(&rig, reloads[changed]));
        assert_true(dw_engine_adopt(next, rig_snapshot(&rig, engine), &err));
        assert_int_equal(stays_open(next, 5, first.admission), !changed);
    }
}

TEST(a_secret_read_cuts_a_flow_even_in_a_block_that_also_counts)
{
    const char *const policies[] = {
        POLICY(SECRET " && " CONNECTS " > 0"),
        POLICY("exists (n: Long). " CONNECTS " == n && n > 0 && " SECRET),
        POLICY("exists (n: Long). " CONNECTS " == n && " SECRET " && n > 0"),
        POLICY("count_within(1m, Box::Action::\"fs:read\"::response{}) >= " CONNECTS),
    };
    for (size_t i = 0; i < DW_COUNT(policies); i++) {
        RIG(rig);
        struct dw_engine *engine = rig_engine(&rig, rig_box_policy(&rig, policies[i]));
        struct dw_decision admitted = connect_at(engine, 1);
        assert_true(admitted.allowed && stays_open(engine, 2, admitted.admission));
        struct dw_event read = event_of(3, "fs:read", "response");
        assert_int_equal(rig_observe(engine, &read), DW_EFFECT_CHANGED);
        assert_false(stays_open(engine, 4, admitted.admission));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(others_using_up_a_rate_limit_do_not_cut_a_flow),
        cmocka_unit_test(a_secret_read_cuts_a_flow_even_in_a_block_that_also_counts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
