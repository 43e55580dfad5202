// Submitting events, and providers.
#include "engine/authorizer.h"
#include "tests/unit/engine/rig.h"

#define EVENT(time, name, ...) rig_event(&rig, (time), (name), (struct rig_input){ __VA_ARGS__ })

static void release(struct dw_authorizer **authorizer)
{
    dw_authorizer_free(*authorizer);
}
#define AUTHORIZER(name) DW_CLEANUP(release) struct dw_authorizer *name

static struct dw_authorizer *start(const struct dw_policy *policy, dw_provider_callback *provide)
{
    struct dw_error err;
    struct dw_authorizer_options options = { .engine.ticks_per_second = 1, .provide = provide };
    struct dw_authorizer *authorizer = dw_authorizer_new(policy, &options, &err);
    assert_non_null(authorizer);
    return authorizer;
}

// `wanted` is "ALLOW", "DENY", "recorded", or part of "DENY: …" or "REJECTED: …".
static void expect(struct dw_authorizer *authorizer, const struct dw_event *event,
                   const char *wanted)
{
    struct dw_response response;
    dw_authorizer_submit(authorizer, event, &response);
    dw_autobuf struct dw_buf got = { 0 };
    dw_buf_add_text(&got, response.outcome == DW_OUTCOME_RECORDED   ? "recorded"
                          : response.outcome == DW_OUTCOME_REJECTED ? "REJECTED"
                          : response.decision.allowed               ? "ALLOW"
                                                                    : "DENY");
    bool whole = !response.failure;
    if (response.failure)
        dw_buf_printf(&got, ": %s", response.failure);
    if (whole ? strcmp(got.data, wanted) != 0 : strlen(wanted) < 6 || !strstr(got.data, wanted))
        fail_msg("got \"%s\", wanted \"%s\"", dw_buf_text(&got), wanted);
}

TEST(only_conforming_events_enter_the_history)
{
    RIG(rig);
    rig.history = RIG_PER_PRINCIPAL;
    AUTHORIZER(authorizer) = start(
        rig_policy(&rig, "permit () when temporal { count_within(1m, A{}) == 3 && !ever a{} };"),
        NULL);
    expect(authorizer, EVENT(1, 'A', .n = 0), "DENY");
    expect(authorizer, EVENT(2, 'b', .n = 0), "recorded");

    struct dw_event *event = EVENT(3, 'a', .n = 0);
    event->logged = event->context;
    expect(authorizer, event, "REJECTED: nonconforming event: ");
    event->kind = DW_STR("request");
    expect(authorizer, event, "DENY: nonconforming decision event: ");
    event->principal = (struct dw_value){ 0 };
    expect(authorizer, event, "DENY: decision event has no principal in scope");

    // This one is denied, but conforms, and so counts.
    event = EVENT(4, 'A', .n = 0);
    event->context = dw_record(NULL, 0);
    expect(authorizer, event, "DENY: nonconforming request: ");
    expect(authorizer, EVENT(5, 'A', .user = "other"), "DENY");
    expect(authorizer, EVENT(6, 'A', .n = 0), "ALLOW");
}

TEST(a_temporal_error_denies_where_a_cedar_error_is_skipped)
{
    RIG(rig);
    AUTHORIZER(authorizer) =
        start(rig_policy(&rig, "permit (); forbid () when { context.input.t == \"\" };"
                               "forbid () when temporal { sum_within(v, 1m, A{input.n: v}) < 0 };"),
              NULL);
    expect(authorizer, EVENT(1, 'A', .n = INT64_MAX), "ALLOW");
    expect(authorizer, EVENT(2, 'A', .n = 1), "DENY: temporal evaluation: integer overflow");

    struct dw_response response;
    dw_authorizer_decide(authorizer, EVENT(3, 'A', .n = 0), &response);
    assert_true(!response.decision.allowed && strstr(response.failure, "need events"));
}

TEST(a_plain_request_is_checked_against_the_schema)
{
    RIG(rig);
    AUTHORIZER(authorizer) = start(rig_policy(&rig, "permit ();"), NULL);
    struct dw_event *request = EVENT(0, 'A', .n = 0);
    struct dw_response response;
    dw_authorizer_decide(authorizer, request, &response);
    assert_true(response.decision.allowed && !response.failure);
    request->principal = request->resource;
    dw_authorizer_decide(authorizer, request, &response);
    assert_true(!response.decision.allowed && strstr(response.failure, "nonconforming request"));
}

#define STRING "{\"paramType\": \"string\"}"

static const struct dw_policy *scanning(struct rig *rig, const char *implementation)
{
    rig->providers = dw_arena_printf(
        &rig->arena,
        "{\"entityTypes\": {\"Scan::Level\": {\"enum\": [\"low\", \"high\"]}},"
        " \"availableProviders\": {\"Scan::Text\": {%s \"argumentTypes\": [" STRING ", " STRING "],"
        "  \"outputType\": " STRING ", \"availableMethods\": {\"rate\": {"
        "   \"argumentTypes\": [{\"paramType\": \"decimal\"}],"
        "   \"outputType\": {\"paramType\": \"record\", \"required\": [\"level\"], \"fields\": {"
        "    \"level\": {\"paramType\": \"entity\", \"entityType\": \"Scan::Level\"},"
        "    \"score\": {\"paramType\": \"decimal\"}}}}}}}}",
        implementation);
    return rig_policy(rig, "permit () when { Scan::Text(context.input.s, context.input.t)"
                           ".rate(decimal(\"0.5\")).level == Scan::Level::\"low\" };");
}

// The text that is scanned is the level that it gets.
static enum dw_provider_answer echo(void *context, const struct dw_provider_request *request,
                                    struct dw_arena *arena, struct dw_value *out,
                                    struct dw_error *err)
{
    (void)context;
    if (request->method.len > 0) {
        struct dw_field *level = DW_NEW(arena, struct dw_field);
        assert_true(level && request->arguments[0].number == 5000);
        *level = (struct dw_field){ DW_STR("level"), request->input };
        *out = dw_record(level, 1);
        return DW_PROVIDER_ANSWERED;
    }
    *out = request->arguments[0];
    assert_int_equal(request->arguments[1].kind, DW_NULL);
    if (dw_str_is(dw_value_str(*out), "fail")) {
        dw_error_set(err, 0, "no scanner");
        return DW_PROVIDER_FAILED;
    }
    return out->len > 0 ? DW_PROVIDER_ANSWERED : DW_PROVIDER_DECLINED;
}

TEST(a_callback_answers_and_a_rhai_script_is_refused)
{
    RIG(rig);
    AUTHORIZER(authorizer) =
        start(scanning(&rig, "\"implementation\": {\"kind\": \"rhai\", \"script\": \"\"},"), echo);
    expect(authorizer, EVENT(1, 'A', .s = "low"), "ALLOW");
    expect(authorizer, EVENT(2, 'A', .s = "high"), "DENY");
    expect(authorizer, EVENT(3, 'A', .s = "odd"), "DENY: nonconforming provider output: ");
    expect(authorizer, EVENT(4, 'A', .s = "fail"), "DENY: provider `Scan::Text`: no scanner");
    expect(authorizer, EVENT(5, 'A', .s = ""),
           "Rhai scripts are not run; answer it from a C callback, or declare an external program");
}

static const struct dw_policy *scanning_with(struct rig *rig, const char *command, int timeout_ms)
{
    return scanning(rig, dw_arena_printf(&rig->arena,
                                         "\"implementation\": {\"kind\": \"program\", "
                                         "\"command\": [%s], \"timeoutMs\": %d},",
                                         command, timeout_ms));
}

#define PROGRAM "\"sh\", \"tests/unit/engine/provider.sh\""

TEST(a_program_answers_and_is_started_again_after_any_fault)
{
    static const char *const cases[][2] = {
        { "low", "ALLOW" },
        { "high", "DENY" },
        { "crlf", "ALLOW" },
        { "blank", "ALLOW" },
        { "error", "DENY: provider `Scan::Text`: bad\\x1b" },
        { "exit", "ended without answering" },
        { "garbage", "must answer {\"result\": …} or {\"error\": \"…\"}" },
        { "twice", "more than one line" },
        { "flood", "over 1048576 bytes" },
        { "\xff", "needs UTF-8" },
    };
    RIG(rig);
    AUTHORIZER(authorizer) = start(scanning_with(&rig, PROGRAM, 30000), NULL);
    for (size_t i = 0; i < DW_COUNT(cases); i++) {
        expect(authorizer, EVENT(1, 'A', .s = cases[i][0]), cases[i][1]);
        expect(authorizer, EVENT(1, 'A', .s = "low"), "ALLOW");
    }
}

TEST(a_program_that_is_slow_or_missing_denies)
{
    RIG(rig);
    AUTHORIZER(slow) = start(scanning_with(&rig, "\"sleep\", \"600\"", 50), NULL);
    expect(slow, EVENT(1, 'A', .s = "low"), "did not answer within 50 ms");
    AUTHORIZER(missing) = start(scanning_with(&rig, "\"./no-such-program\"", 50), NULL);
    expect(missing, EVENT(1, 'A', .s = "low"), "start `./no-such-program`: No such file");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_conforming_events_enter_the_history),
        cmocka_unit_test(a_temporal_error_denies_where_a_cedar_error_is_skipped),
        cmocka_unit_test(a_plain_request_is_checked_against_the_schema),
        cmocka_unit_test(a_callback_answers_and_a_rhai_script_is_refused),
        cmocka_unit_test(a_program_answers_and_is_started_again_after_any_fault),
        cmocka_unit_test(a_program_that_is_slow_or_missing_denies),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
