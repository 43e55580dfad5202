// A snapshot that is changed and given a fresh checksum must be refused, or be safe to go on from.
//
// Each three bytes of input are the place and the new value of a byte of a real snapshot.
#include <endian.h>

#include "base/hash.h"
#include "engine/engine.h"
#include "lang/policy.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define RULE(condition) "permit () when temporal { " condition " };"
#define A(arguments) "Action::\"a\"::e{" arguments "}"
#define B(arguments) "Action::\"b\"::e{" arguments "}"

static const char *const rules[] = {
    RULE("!" B("") " since within 9s " A("n: context.n")),
    RULE("previous within 9s " A("n: context.n")),
    RULE("sum_within(v, 9s, " A("n: v") ") > 1"),
    RULE("1 < sum v for (v: Long), (t: Timepoint). where ever (" A("n: v") " && tp(t))"),
    RULE("count_distinct_within(v, 9s, " A("n: v") ") > 1"),
    RULE("exists (v: Long). ever " A("n: v") " && formerly within 9s " B("n: v")),
    RULE("exists (v: Long). ever " A("n: v") " && [v, 1] == [context.n]"),
    RULE("exists (v: Long). ever (" A("n: v") " && v > context.n)"),
};

static const struct dw_policy *policy(void)
{
    static struct dw_policy *parsed;
    if (parsed)
        return parsed;
    dw_autobuf struct dw_buf text = { 0 };
    for (size_t i = 0; i < DW_COUNT(rules); i++)
        dw_buf_add_text(&text, rules[i]);
    const struct dw_source *source = &(struct dw_source){ .name = "", .text = dw_buf_str(&text) };
    struct dw_diags diags = { 0 };
    parsed = dw_policy_parse(&source, 1, NULL, &diags);
    dw_diags_free(&diags);
    if (!parsed)
        abort();
    return parsed;
}

static void play(struct dw_engine *engine, int64_t from, int64_t to)
{
    for (int64_t time = from; time < to; time++) {
        struct dw_field field = { DW_STR("n"), dw_long(time % 2) };
        struct dw_event event = { .time = time * 2,
                                  .action = { DW_STR("Action"), { &"aba"[time % 3], 1 } },
                                  .kind = DW_STR("e"),
                                  .context = dw_record(&field, 1),
                                  .logged = dw_record(&field, 1) };
        struct dw_decision decision;
        struct dw_error err;
        enum dw_effect effect;
        uint64_t ids[4];
        if (!dw_engine_observe(engine, &event, &effect, &err))
            abort();
        dw_engine_decide(engine, &event, &decision);
        for (size_t rule = 0; rule < DW_COUNT(rules); rule++)
            dw_engine_witnesses(engine, &event, rule, ids, DW_COUNT(ids));
        dw_engine_next_expiry(engine, event.time);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct dw_error err;
    dw_autobuf struct dw_buf snapshot = { 0 };
    struct dw_engine *engine =
        dw_engine_new(policy(), &(struct dw_engine_options){ .ticks_per_second = 1 }, &err);
    if (!engine)
        abort();
    play(engine, 0, 4);
    dw_engine_snapshot(engine, &snapshot);

    size_t body = snapshot.len - sizeof(uint64_t);
    for (size_t i = 0; i + 3 <= size; i += 3)
        snapshot.data[(data[i] * 256U + data[i + 1]) % body] = (char)data[i + 2];
    uint64_t checksum = htole64(dw_hash((struct dw_str){ snapshot.data, body }, 0));
    memcpy(snapshot.data + body, &checksum, sizeof(checksum));
    if (!dw_engine_adopt(engine, dw_buf_str(&snapshot), &err) && size < 3)
        abort();
    play(engine, 4, 12);
    dw_engine_snapshot(engine, &snapshot);
    dw_engine_free(engine);
    return 0;
}
