// Seeded random permits. Whatever the analyses claim of them, the engine must bear out on every
// request of a small world.
#include "base/path.h"
#include "engine/engine.h"
#include "engine/judge/event.h"
#include "lang/box/cases.h"
#include "lang/box/reach.h"
#include "lang/lint/lint.h"
#include "tests/unit/lint/rules.h"
#include "tests/unit/unit.h"

enum { ROUNDS = 1500, RULES = 2 };

// The workspace is ~/w.
static const char *const paths[] = { "/a",  "/a/b",  "/a/b/c.md",  "/ab", "/x.md",
                                     "~/w", "~/w/s", "~/w/s/t.md", "~/v" };

static const char *const tests[] = {
    "$path == '/a'",
    "$path != '/a/b'",
    "$path like '/a/*'",
    "$path like '/a*'",
    "$path like '*.md'",
    "$path like '/a/b/*.md'",
    "$path like '~/*'",
    "['/ab', '~/v'].contains($path)",
    "$workspace_path == ''",
    "$workspace_path != ''",
    "$workspace_path like 's*'",
    "$workspace_path like 's/*'",
    "$workspace_path like '*'",
    "$workspace_path == '.'",
    "$operation == #enumerate",
    "$operation != #read_content",
    "action == @fs:write",
    "$path == $actor",
    "$sandbox == 'agent'",
};

static size_t pick(uint64_t *seed, size_t count)
{
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (size_t)(*seed >> 33) % count;
}

// Each `_` of a shape is a smaller condition.
static void add_condition(struct dw_buf *out, uint64_t *seed, int depth)
{
    static const char *const shapes[] = { "(_ && _)", "(_ || _)", "!(_)", "(if _ then _ else _)" };
    if (depth == 0 || pick(seed, 3) == 0) {
        dw_buf_add_text(out, tests[pick(seed, DW_COUNT(tests))]);
        return;
    }
    for (const char *at = shapes[pick(seed, DW_COUNT(shapes))]; *at; at++) {
        if (*at == '_')
            add_condition(out, seed, depth - 1);
        else
            dw_buf_add_char(out, *at);
    }
}

static struct dw_file_name name_of(const char *path)
{
    const char *below = dw_path_below(path, "~/w");
    if (below && !*below)
        below = ".";
    return (struct dw_file_name){ dw_str_of(path), dw_str_of(below ? below : "") };
}

// A bit for each rule that matches.
static unsigned decide(struct dw_engine *engine, size_t operation, const char *path)
{
    struct dw_field fields[] = {
        { DW_STR("actor"), dw_string(DW_STR("/ab")) },
        { DW_STR("operation"), dw_entity(&dw_file_operations[operation].uid) },
        { DW_STR("path"), dw_string(name_of(path).path) },
        { DW_STR("sandbox"), dw_string(DW_STR("agent")) },
        { DW_STR("workspace_path"), dw_string(name_of(path).workspace_path) },
    };
    struct dw_event_frame frame;
    struct dw_decision decision;
    dw_event_frame_fill(&frame,
                        &(struct dw_happening){ .action = dw_file_operations[operation].action,
                                                .input = dw_record(fields, DW_COUNT(fields)) });
    dw_engine_decide(engine, &frame.event, &decision);
    unsigned matched = 0;
    for (size_t i = 0; i < decision.permit_count; i++)
        matched |= 1U << decision.permits[i];
    return matched;
}

static bool is_in_view(const struct dw_reach *reach, bool changes, const char *path)
{
    bool seen = changes ? reach->permits_any_change : reach->permits_any_read;
    const char *relative = name_of(path).workspace_path.data;
    for (size_t i = 0; i < reach->root_count; i++) {
        struct dw_permit_root root = reach->roots[i];
        bool whole = root.in_workspace && strcmp(root.path, ".") == 0;
        seen |= (root.writable || !changes) &&
                (whole ? *relative != '\0'
                       : dw_path_within(root.in_workspace ? relative : path, root.path));
    }
    return seen;
}

// A bit for each rule that has the finding.
static unsigned flagged(const struct dw_policy *policy, const struct dw_diags *diags,
                        const char *code)
{
    unsigned rules = 0;
    for (size_t i = 0; i < diags->count; i++) {
        if (diags->items[i].code && strcmp(diags->items[i].code, code) == 0)
            rules |= diags->items[i].span.start >= policy->rules[1].span.start ? 2 : 1;
    }
    return rules;
}

struct tally {
    size_t policies, dead, shadowed, alike;
};

// NULL, or the claim that is false.
static const char *refute(const struct dw_policy *policy, struct dw_engine *engine,
                          struct tally *tally)
{
    dw_autoarena struct dw_arena arena = { 0 };
    dw_autodiags struct dw_diags diags = { 0 };
    const struct dw_reach *reach = dw_reach_new(&arena, policy);
    dw_lint_all(policy, &(struct dw_lint_setting){ 0 }, &diags);
    unsigned dead = flagged(policy, &diags, "never-matches");
    unsigned shadowed = flagged(policy, &diags, "shadowed");
    tally->dead += dead != 0;
    tally->shadowed += shadowed != 0;
    for (size_t n = 0; n < DW_FILE_OPERATION_COUNT * DW_COUNT(paths); n++) {
        size_t operation = n / DW_COUNT(paths);
        const char *path = paths[n % DW_COUNT(paths)];
        unsigned matched = decide(engine, operation, path);
        if (matched && !reach->operations[operation].permitted)
            return "an operation is not permitted";
        if (matched &&
            !is_in_view(reach, dw_file_operations[operation].action != DW_ACTION_FS_READ, path))
            return "a path is outside every root";
        if (matched & dead)
            return "a rule never matches";
        if (matched && !(matched & ~shadowed))
            return "a rule is shadowed";
        for (size_t i = 0; i < n % DW_COUNT(paths); i++) {
            bool alike = !dw_reach_tells_apart(reach, name_of(path), name_of(paths[i]));
            tally->alike += alike;
            if (alike && decide(engine, operation, paths[i]) != matched)
                return "two names are alike";
        }
    }
    return NULL;
}

TEST(the_engine_bears_out_reach_and_the_lints)
{
    uint64_t seed = 1;
    struct tally tally = { 0 };
    for (int round = 0; round < ROUNDS; round++) {
        dw_autobuf struct dw_buf text = { 0 };
        dw_autodiags struct dw_diags diags = { 0 };
        for (int rule = 0; rule < RULES; rule++) {
            dw_buf_printf(&text, "permit(in [@fs:read, @fs:write]) %s { ",
                          pick(&seed, 4) ? "when" : "unless");
            add_condition(&text, &seed, 3);
            dw_buf_add_text(&text, " };\n");
        }
        // The validator itself refuses some rules that can never match.
        dw_autopolicy struct dw_policy *policy = load_rules(dw_buf_text(&text), &diags);
        if (!policy)
            continue;
        struct dw_error err;
        struct dw_engine *engine =
            dw_engine_new(policy, &(struct dw_engine_options){ .ticks_per_second = 1 }, &err);
        assert_non_null(engine);
        const char *claim = refute(policy, engine, &tally);
        dw_engine_free(engine);
        if (claim)
            fail_msg("it is false that %s:\n%s", claim, dw_buf_text(&text));
        tally.policies++;
    }
    assert_true(tally.policies > ROUNDS / 2 && tally.dead > 20 && tally.shadowed > 20 &&
                tally.alike > 1000);
}

int main(void)
{
    const struct CMUnitTest all[] = { cmocka_unit_test(the_engine_bears_out_reach_and_the_lints) };
    return cmocka_run_group_tests(all, NULL, NULL);
}
