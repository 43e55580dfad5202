// Verdicts, their wording, what is stored, and when.
#include <pthread.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/text.h"
#include "engine/judge/inputs.h"
#include "engine/judge/muffler.h"
#include "tests/unit/store/box.h"

#define OVERFLOWS "when { context.input.port * 9223372036854775807 > 0 };"

BOX_TEST(allowed_is_granted_or_permitted_and_not_forbidden)
{
    static const struct {
        const char *policy;
        bool granted, log_only;
        const char *denial; // NULL if allowed.
    } cases[] = {
        { PERMIT("net:connect"), false, false, NULL },
        { "", true, false, NULL },
        { "", false, false, "'a.test' [default-deny]: No permit policy matched this request." },
        { FORBID("no", "net:connect") ";", true, false, "'a.test' [policy: no]." },
        { PERMIT("net:connect") "@description(\"Not today.\") " FORBID("no", "net:connect") ";",
          false, false, "'a.test' [policy: no]: Not today." },
        { PERMIT("net:connect") "forbid (principal, action, resource);", false, false,
          "'a.test' [policy: policy_1]." },
        { "@ask " FORBID("no", "net:connect") ";", true, false, "'a.test' [policy: no]." },
        { FORBID("bad", "net:connect") OVERFLOWS, true, false,
          "'a.test' because the request could not be evaluated. [policy: bad]: " },
        { FORBID("no", "net:connect") ";", true, true, NULL },
        { "", false, true, NULL },
        { NULL, false, true, "'a.test' [default-deny]" },
        { FORBID("bad", "net:connect") OVERFLOWS, true, true, "'a.test' because the request" },
    };
    static const char opening[] = "policy denied this operation on ";
    for (size_t i = 0; i < DW_COUNT(cases); i++) {
        box->options.log_only = cases[i].log_only;
        box_start(box, cases[i].policy);
        struct act act;
        act_of(&act, DW_ACTION_NET_CONNECT, "a.test");
        act.request.granted = cases[i].granted;
        dw_judge_decide(box->judge, &act.request, &box->verdict);
        const char *denial = cases[i].denial, *said = box->verdict.denial;
        if (box->verdict.allowed != !denial ||
            (denial &&
             (strstr(said, opening) != said || strstr(said, denial) != said + strlen(opening))))
            fail_msg("case %zu: allowed=%d, %s", i, box->verdict.allowed, said);
    }
}

BOX_TEST(log_only_records_the_denial_and_the_real_outcome)
{
    box->options.log_only = true;
    box_start(box, FORBID("no", "fs:write") ";");
    assert_true(box_write(box, "/a"));
    assert_contains(box->explanation, "log only, so let through: fs:write by /usr/bin/cat");
    box_stop(box);
    struct log log = box_log(box);
    assert_int_equal(log.count, 2);
    assert_int_equal(log.entries[0].cause, DW_CAUSE_FORBIDDEN);
    assert_true(log.entries[0].flags & DW_ENTRY_LOG_ONLY);
    assert_int_equal(log.entries[1].kind, DW_ENTRY_RESPONSE);
    assert_int_equal(log.entries[1].request, log.entries[0].request);
}

BOX_TEST(a_denial_names_the_earlier_event_after_restarts_too)
{
    box_start(box, TAINT_POLICY);
    assert_true(box_connect(box, "a.test"));
    assert_true(box_read(box, "~/p/.env"));
    for (int run = 0; run < 3; run++) {
        assert_false(box_connect(box, "a.test"));
        assert_contains(box->verdict.denial,
                        "[policy: taint]. Earlier: fs:read on '~/p/.env' by /usr/bin/cat at 20");
        assert_contains(box->explanation, "net:connect by /usr/bin/cat: policy denied this");
        assert_contains(box->explanation, "'~/p/.env'");
        // Enough records that the second restart comes from a snapshot.
        for (int i = 0; i < 50 * run; i++)
            assert_true(box_write(box, dw_arena_printf(&box->arena, "/out/%d", i)));
        box_start(box, TAINT_POLICY);
    }
}

BOX_TEST(hostile_names_cannot_steer_a_terminal_or_hide_the_rule)
{
    char path[8000];
    for (size_t i = 0; i < sizeof path; i++)
        path[i] = "\x1b[2J\xff\xe2\x82\xac\n"[i % 9];
    memcpy(path + sizeof path - 5, ".env", 5);
    box_start(box, FORBID("taint", "fs:write") "when temporal { ever " READ_OF_ENV " };");
    assert_true(box_read(box, path));
    assert_false(box_write(box, path));
    const char *texts[] = { box->verdict.denial, box->explanation };
    for (size_t i = 0; i < DW_COUNT(texts); i++) {
        assert_null(strpbrk(texts[i], "\x1b\n"));
        assert_int_equal(dw_utf8_valid_prefix(dw_str_of(texts[i])), strlen(texts[i]));
        assert_contains(texts[i], ".env' [policy: taint]");
        assert_contains(texts[i], "(record 1).");
    }
}

BOX_TEST(a_plain_read_touches_no_disk_unless_all_is_audited)
{
    box_start(box, TAINT_POLICY);
    machine.writes = 0;
    for (int i = 0; i < 100; i++)
        assert_true(box_read(box, "/usr/lib/libc.so"));
    box_stop(box);
    assert_int_equal(machine.writes, 0);
    assert_int_equal(box_log(box).count, 0);

    box->options.audit_all = true;
    box_start(box, TAINT_POLICY);
    assert_true(box_read(box, "/usr/lib/libc.so"));
    box_stop(box);
    assert_int_equal(box_log(box).count, 2);
}

BOX_TEST(a_run_that_changes_no_state_never_syncs)
{
    for (int run = 0; run < 3; run++) {
        box_start(box, TAINT_POLICY);
        dw_judge_note(box->judge, "box_started", "");
        assert_true(box_write(box, "/a"));
        assert_true(box_connect(box, "a.test"));
        box_stop(box);
    }
    assert_int_equal(machine.syncs, 0);
}

BOX_TEST(an_observed_read_is_written_first_and_synced_before_the_network)
{
    box_start(box, TAINT_POLICY PERMIT("http:request"));
    struct act act;
    act_of(&act, DW_ACTION_NET_CONNECT, "a.test");
    act.request.action = DW_ACTION_HTTP_REQUEST;
    dw_judge_decide(box->judge, &act.request, &box->verdict);
    struct dw_ticket flow = box->verdict.ticket;
    assert_int_equal(machine.syncs, 0);

    assert_true(box_read(box, "/p/.env"));
    struct log log = box_log(box);
    assert_string_equal(log.entries[log.count - 1].target.data, "/p/.env");
    dw_judge_redecide(box->judge, &act.request, flow, &box->verdict);
    assert_true(box->verdict.allowed);
    int syncs = machine.syncs;
    assert_true(syncs > 0);
    dw_judge_decide(box->judge, &act.request, &box->verdict);
    assert_int_equal(machine.syncs, syncs);
}

BOX_TEST(batched_records_reach_the_disk_by_themselves)
{
    box_start(box, "");
    for (size_t round = 1; round <= 2; round++) {
        assert_false(box_connect(box, "a.test"));
        for (int i = 0; i < 1000 && box_log(box).count < round; i++)
            usleep(20000);
        assert_int_equal(box_log(box).count, round);
    }
}

BOX_TEST(a_burst_of_one_denial_is_folded_and_shown_once)
{
    enum { BURST = 3000 };
    box_start(box, TAINT_POLICY);
    assert_true(box_read(box, "/p/.env"));
    int64_t start = dw_clock_steady();
    for (int i = 0; i < BURST; i++)
        assert_false(box_connect(box, "a.test"));
    int64_t elapsed = dw_clock_steady() - start;
    box_stop(box);
    struct log log = box_log(box);
    int64_t denials = 0;
    for (size_t i = 1; i < log.count; i++)
        denials += log.entries[i].count;
    assert_int_equal(denials, BURST);
    assert_in_range(log.count, 2, 3 + (uint64_t)(elapsed / (200 * DW_MILLISECOND)));
    assert_in_range(box->explained, 1, 1 + (uint64_t)(elapsed / (10 * DW_SECOND)));
}

BOX_TEST(a_denied_attempt_that_a_rule_already_knows_is_folded_too)
{
    box_start(box,
              FORBID("no", "fs:read") ";" FORBID(
                  "tried", "fs:write") "when temporal { ever " ACTION("fs:read") "::request{} };");
    assert_false(box_read(box, "/p/.env"));
    assert_int_equal(box_log(box).count, 1);
    for (int i = 0; i < 1000; i++)
        assert_false(box_read(box, "/p/other"));
    assert_false(box_write(box, "/p/out"));
    assert_contains(box->verdict.denial, "Earlier: fs:read on '/p/.env'");
    box_stop(box);
    assert_in_range(box_log(box).count, 3, 50);
}

BOX_TEST(retries_against_a_budget_are_folded_and_still_counted)
{
    box_start(box, PERMIT("net:connect") BUDGET_RULE(2));
    for (int i = 0; i < 3000; i++) {
        assert_true(box_write(box, "/p/unobserved"));
        assert_int_equal(box_connect(box, "a.test"), i < 2);
    }
    assert_contains(box->verdict.denial, "Earlier: net:connect on 'a.test'");
    box_start(box, PERMIT("net:connect") BUDGET_RULE(3001) TAINT_RULE);
    assert_in_range(box_log(box).count, 5, 300);
    assert_true(box_connect(box, "a.test"));
    assert_false(box_connect(box, "a.test"));
}

BOX_TEST(a_flood_of_different_denials_is_cut_short_only_on_the_terminal)
{
    box_start(box, "");
    for (int i = 0; i < 200; i++)
        assert_false(box_connect(box, dw_arena_printf(&box->arena, "h%d.test", i)));
    assert_int_equal(box->explained, DW_MUFFLER_LINES + 1);
    assert_contains(box->explanation, "dwbox log --denied");
    let_time_pass(60 * DW_SECOND);
    assert_false(box_connect(box, "later.test"));
    assert_contains(box->explanation, "later.test");
    box_stop(box);
    assert_int_equal(box_log(box).count, 201);
}

BOX_TEST(of_two_names_either_permit_is_enough_and_either_forbid_denies)
{
    static const struct {
        const char *policy, *rule;
    } cases[] = {
        { PERMIT("shell:spawn"), NULL },
        { PERMIT("shell:exec"), NULL },
        { "", "[default-deny]" },
        { PERMIT("shell:spawn") FORBID("second", "shell:exec") ";", "[policy: second]" },
        { PERMIT("shell:exec") FORBID("first", "shell:spawn") ";", "[policy: first]" },
    };
    for (size_t i = 0; i < DW_COUNT(cases); i++) {
        box_start(box, cases[i].policy);
        struct act acts[2];
        struct dw_request requests[] = { *act_of(&acts[0], DW_ACTION_SHELL_SPAWN, "cat"),
                                         *act_of(&acts[1], DW_ACTION_SHELL_EXEC, "cat") };
        struct dw_verdict verdicts[2];
        dw_judge_decide_both(box->judge, requests, verdicts);
        for (size_t name = 0; name < 2; name++) {
            assert_int_equal(verdicts[name].allowed, !cases[i].rule);
            assert_contains(verdicts[name].denial, cases[i].rule ? cases[i].rule : "");
        }
        assert_true(verdicts[0].ticket.request_id < verdicts[1].ticket.request_id);
    }
    box_stop(box);
    assert_int_equal(box->explained, 3);
    assert_int_equal(box_log(box).count, 2 * DW_COUNT(cases));
}

BOX_TEST(a_refusal_is_logged_but_is_no_event)
{
    static const char policy[] = PERMIT("net:connect") BUDGET_RULE(1);
    box->options.log_only = true;
    box_start(box, policy);
    struct act act;
    dw_judge_refuse(box->judge, act_of(&act, DW_ACTION_NET_CONNECT, "a.test"), "address",
                    "link-local", &box->verdict);
    assert_false(box->verdict.allowed);
    assert_string_equal(box->verdict.denial, "policy denied this operation on 'a.test' "
                                             "[enforcement:address]: link-local");
    box->options.log_only = false;
    box_start(box, policy);
    assert_string_equal(box_log(box).entries[0].rule.data, "enforcement:address");
    assert_true(box_connect(box, "a.test"));
    assert_false(box_connect(box, "a.test"));
}

BOX_TEST(the_epoch_moves_for_a_read_and_a_windows_end_but_not_for_a_budget)
{
    box_start(box, WINDOW_POLICY BUDGET_RULE(3));
    uint64_t count = box->epoch.count;
    assert_true(box_connect(box, "a.test"));
    struct dw_ticket flow = box->verdict.ticket;
    for (int i = 0; i < 4; i++)
        assert_int_equal(box_connect(box, "a.test"), i < 2);
    assert_int_equal(box->epoch.count, count);
    assert_int_equal(box->epoch.valid_until, INT64_MAX);
    struct act act;
    dw_judge_redecide(box->judge, act_of(&act, DW_ACTION_NET_CONNECT, "a.test"), flow,
                      &box->verdict);
    assert_true(box->verdict.allowed);

    assert_true(box_read(box, "/p/.env"));
    assert_true(box->epoch.count > count);
    assert_in_range(box->epoch.valid_until - dw_clock_steady(), 3500 * DW_SECOND, 3601 * DW_SECOND);
    dw_judge_redecide(box->judge, &act.request, flow, &box->verdict);
    assert_false(box->verdict.allowed);
    assert_contains(box->verdict.denial, "[policy: recent]. Earlier: fs:read on '/p/.env'");

    count = box->epoch.count;
    let_time_pass(3601 * DW_SECOND);
    dw_judge_redecide(box->judge, &act.request, flow, &box->verdict);
    assert_true(box->verdict.allowed);
    assert_true(box->epoch.count > count);
    assert_true(box->epoch.valid_until > dw_clock_steady());
}

struct worker {
    pthread_t thread;
    struct dw_judge *judge;
    int allowed;
};

static void *connect_often(void *context)
{
    struct worker *worker = context;
    for (int i = 0; i < 200; i++) {
        struct act act;
        struct dw_verdict verdict;
        dw_judge_decide(worker->judge, act_of(&act, DW_ACTION_FS_WRITE, "/a"), &verdict);
        dw_judge_decide(worker->judge, act_of(&act, DW_ACTION_NET_CONNECT, "a.test"), &verdict);
        worker->allowed += verdict.allowed;
    }
    return NULL;
}

BOX_TEST(threads_share_one_budget_exactly)
{
    box->options.on_denial = NULL;
    box_start(box, PERMIT("net:connect") BUDGET_RULE(500));
    struct worker workers[4] = { 0 };
    for (size_t i = 0; i < DW_COUNT(workers); i++) {
        workers[i].judge = box->judge;
        assert_int_equal(pthread_create(&workers[i].thread, NULL, connect_often, &workers[i]), 0);
    }
    int allowed = 0;
    for (size_t i = 0; i < DW_COUNT(workers); i++) {
        pthread_join(workers[i].thread, NULL);
        allowed += workers[i].allowed;
    }
    assert_int_equal(allowed, 500);
    box_stop(box);
    struct dw_store_audit audit;
    assert_true(box_verify(box, &audit));
}

TEST(knows_which_inputs_a_policy_reads)
{
#define RULE FORBID("r", "http:request")
    static const struct {
        const char *policy;
        bool reads;
    } cases[] = {
        { RULE "when { context.input.host == \"a\" };", false },
        { RULE "when { context.input.host == \"a\" || 1 + context.input.body_bytes > 2 };", true },
        { RULE "when { context.input has body_bytes };", true },
        { RULE "when { context has input.body_bytes };", true },
        { RULE "when { {all: context.input}.all.body_bytes > 1 };", true },
        { RULE "when temporal { ever " ACTION("http:request") "::response{ input.port: 1 } };",
          false },
        { RULE "when temporal { ever " ACTION(
              "http:request") "::response{ input.port: context.input.body_bytes } };",
          true },
        { RULE "when temporal { (sum n for (n: Long). where formerly within 1h " ACTION(
              "http:request") "::response{ input.body_bytes: n }) > 9 };",
          true },
    };
    for (size_t i = 0; i < DW_COUNT(cases); i++) {
        dw_autopolicy struct dw_policy *policy = policy_of(cases[i].policy);
        if (dw_policy_reads_input(policy, DW_STR("body_bytes")) != cases[i].reads)
            fail_msg("%s", cases[i].policy);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        BOX_CASE(allowed_is_granted_or_permitted_and_not_forbidden),
        BOX_CASE(log_only_records_the_denial_and_the_real_outcome),
        BOX_CASE(a_denial_names_the_earlier_event_after_restarts_too),
        BOX_CASE(hostile_names_cannot_steer_a_terminal_or_hide_the_rule),
        BOX_CASE(a_plain_read_touches_no_disk_unless_all_is_audited),
        BOX_CASE(a_run_that_changes_no_state_never_syncs),
        BOX_CASE(an_observed_read_is_written_first_and_synced_before_the_network),
        BOX_CASE(batched_records_reach_the_disk_by_themselves),
        BOX_CASE(a_burst_of_one_denial_is_folded_and_shown_once),
        BOX_CASE(a_denied_attempt_that_a_rule_already_knows_is_folded_too),
        BOX_CASE(retries_against_a_budget_are_folded_and_still_counted),
        BOX_CASE(a_flood_of_different_denials_is_cut_short_only_on_the_terminal),
        BOX_CASE(of_two_names_either_permit_is_enough_and_either_forbid_denies),
        BOX_CASE(a_refusal_is_logged_but_is_no_event),
        BOX_CASE(the_epoch_moves_for_a_read_and_a_windows_end_but_not_for_a_budget),
        BOX_CASE(threads_share_one_budget_exactly),
        cmocka_unit_test(knows_which_inputs_a_policy_reads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
