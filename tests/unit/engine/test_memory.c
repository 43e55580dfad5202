// Counts the engine's allocations, and makes each of them fail in turn.
#include "tests/unit/engine/formulas.h"

static size_t allocations, doomed;

static bool refuses(void)
{
    return ++allocations == doomed;
}

// NOLINTBEGIN(*-reserved-identifier): the linker's --wrap gives these names.
void *__real_malloc(size_t size), *__wrap_malloc(size_t size);
void *__real_calloc(size_t count, size_t size), *__wrap_calloc(size_t count, size_t size);
void *__real_realloc(void *old, size_t size), *__wrap_realloc(void *old, size_t size);
void *__real_dw_arena_array(struct dw_arena *arena, size_t count, size_t size);
void *__wrap_dw_arena_array(struct dw_arena *arena, size_t count, size_t size);
void *__real_dw_arena_push(struct dw_arena *arena, void *items, size_t *count, size_t size);
void *__wrap_dw_arena_push(struct dw_arena *arena, void *items, size_t *count, size_t size);

void *__wrap_malloc(size_t size)
{
    return refuses() ? NULL : __real_malloc(size);
}

void *__wrap_calloc(size_t count, size_t size)
{
    return refuses() ? NULL : __real_calloc(count, size);
}

void *__wrap_realloc(void *old, size_t size)
{
    return refuses() ? NULL : __real_realloc(old, size);
}

// An arena seldom calls malloc, so its callers are made to fail here.
static bool arena_refuses(struct dw_arena *arena)
{
    bool refused = doomed && refuses();
    arena->failed |= refused;
    return refused;
}

void *__wrap_dw_arena_array(struct dw_arena *arena, size_t count, size_t size)
{
    return arena_refuses(arena) ? NULL : __real_dw_arena_array(arena, count, size);
}

void *__wrap_dw_arena_push(struct dw_arena *arena, void *items, size_t *count, size_t size)
{
    return arena_refuses(arena) ? NULL : __real_dw_arena_push(arena, items, count, size);
}
// NOLINTEND(*-reserved-identifier)

static const char keyed_rules[] =
    "permit (principal is User, action in [Action::\"A\", Action::\"B\"], resource)"
    "  when { context.input.n < 2 && (context.input.s like \"*y\" || context.input.s == \"x\") };"
    "permit () when { [context.input.s, {a: context.input.n}].contains(\"x\") };"
    "permit () when { ip(if context.input.n > 0 then \"::1\" else \"::2\").isLoopback() };"
    "permit () when temporal { formerly within 9s A{input.s: context.input.s, input.n: 1} };"
    "permit () when temporal { previous within 9s B{input.s like [\"x*\", \"*y\"]} };"
    "permit () when temporal { !B{input.n: 0} since within 9s A{input.s: context.input.s} };"
    "permit () when temporal { sum_within(v, 5s, A{input.n: v}) > 2 };"
    "permit () when temporal { count_distinct_within(k, 5s, A{input.s: k}) > 1 };"
    "permit () when temporal { exists (k: String). ever A{input.s: k} && ever B{input.s: k} };"
    "permit () when temporal { A{input.tags: [context.input.s, \"y\"]} };";

static const char searched_rules[] =
    "permit () when temporal { 1 < count for (t: Timepoint). where"
    "  formerly within 9s (tp(t) && previous within 9s A{input.s: context.input.s}) };"
    "permit () when temporal { exists (v: Long). ever A{input.n: v} && v > context.input.n };";

TEST(a_decision_allocates_nothing_in_the_steady_state)
{
    RIG(rig);
    struct dice dice = { 1 };
    rig.history = RIG_PER_PRINCIPAL;
    struct dw_engine *engine = rig_engine(&rig, rig_policy(&rig, keyed_rules));
    for (int64_t time = 0; time < 300; time++) {
        const struct dw_event *event = random_event(&dice, &rig, time);
        size_t before = allocations;
        if (rig_observe(engine, event) > DW_EFFECT_OBSERVED)
            before = allocations;
        struct dw_decision decision;
        dw_engine_decide(engine, event, &decision);
        dw_engine_redecide(engine, event, decision.admission, &decision);
        assert_true(time < 50 || allocations == before);
    }
}

enum { EVENTS = 12 };

struct script {
    const struct dw_policy *policy;
    const struct dw_event *events[EVENTS];
    uint64_t satisfied[EVENTS]; // A bit for each rule.
};

// Returns NULL, with both engines freed, if it could not be done.
static struct dw_engine *restart(const struct script *script, struct dw_engine *old)
{
    struct dw_error err;
    dw_autobuf struct dw_buf snapshot = { 0 };
    struct dw_engine *engine =
        dw_engine_new(script->policy, &(struct dw_engine_options){ .ticks_per_second = 1 }, &err);
    if (old)
        dw_engine_snapshot(old, &snapshot);
    bool ok = engine && !snapshot.failed &&
              (!old || (dw_engine_restore(engine, dw_buf_str(&snapshot), &err) &&
                        dw_engine_reset_rule(engine, 3, &err)));
    dw_engine_free(old);
    if (!ok) {
        assert_true(snapshot.failed || err.code == ENOMEM);
        dw_engine_free(dw_steal(&engine));
    }
    return engine;
}

// Whatever fails, each rule either errs or gives the answer that it gives with enough memory.
static void play(struct script *script, bool is_reference)
{
    struct dw_engine *engine = NULL;
    for (size_t i = 0; i < EVENTS; i++) {
        if (i % (EVENTS / 2) == 0 && !(engine = restart(script, engine)))
            return;
        struct dw_error err;
        enum dw_effect effect;
        if (!dw_engine_observe(engine, script->events[i], &effect, &err))
            assert_int_equal(err.code, ENOMEM);
        struct dw_decision decision;
        dw_engine_decide(engine, script->events[i], &decision);
        uint64_t satisfied = 0, erred = 0, ids[2];
        for (size_t j = 0; j < decision.permit_count; j++)
            satisfied |= UINT64_C(1) << decision.permits[j];
        for (size_t j = 0; j < decision.error_count; j++)
            erred |= UINT64_C(1) << decision.errors[j].rule;
        if (is_reference) {
            assert_int_equal(erred, 0);
            script->satisfied[i] = satisfied;
        }
        if (satisfied != (script->satisfied[i] & ~erred))
            fail_msg("allocation %zu changed the decision of event %zu", doomed, i);
        dw_engine_witnesses(engine, script->events[i], 10, ids, DW_COUNT(ids));
    }
    dw_engine_free(engine);
}

TEST(no_failed_allocation_changes_a_verdict)
{
    for (enum rig_history history = RIG_SHARED; history <= RIG_PER_PRINCIPAL; history++) {
        RIG(rig);
        struct dice dice = { 2 };
        rig.history = history;
        struct script script = {
            .policy =
                rig_policy(&rig, dw_arena_printf(&rig.arena, "%s%s", keyed_rules, searched_rules)),
        };
        for (size_t i = 0; i < EVENTS; i++)
            script.events[i] = random_event(&dice, &rig, (int64_t)i);
        allocations = 0, doomed = SIZE_MAX;
        play(&script, true);
        size_t total = allocations;
        assert_true(total > 500);
        for (doomed = 1; doomed <= total; doomed++) {
            allocations = 0;
            play(&script, false);
        }
        doomed = 0;
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_decision_allocates_nothing_in_the_steady_state),
        cmocka_unit_test(no_failed_allocation_changes_a_verdict),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
