#include "base/text.h"
#include "lang/lint/linter.h"

// About a fifth of a second.
enum { STEP_BUDGET = 20 * 1000 * 1000 };

static const char *const codes[] = {
#define X(name, code) code,
    DW_LINTS(X)
#undef X
};

// Takes the next code from an annotation such as @allow("shadowed, loose-host").
static bool next_code(struct dw_str *list, struct dw_str *code)
{
    if (!dw_str_split(list, ',', code))
        return false;
    for (struct dw_str space; dw_str_starts(*code, DW_STR(" "));)
        dw_str_take(code, 1, &space);
    while (dw_str_ends(*code, DW_STR(" ")))
        code->len--;
    return true;
}

static const struct dw_annotation *find_allow(const struct dw_rule *rule)
{
    for (size_t i = 0; i < rule->annotation_count; i++) {
        if (dw_str_is(rule->annotations[i].name, "allow"))
            return &rule->annotations[i];
    }
    return NULL;
}

static bool is_silenced(const struct dw_rule *rule, enum dw_lint lint)
{
    const struct dw_annotation *allow = find_allow(rule);
    struct dw_str list = allow ? allow->value : DW_STR("");
    for (struct dw_str code; next_code(&list, &code);) {
        if (dw_str_is(code, codes[lint]))
            return true;
    }
    return rule->span.source->builtin;
}

bool dw_lint_warn(struct dw_diags *diags, const struct dw_rule *rule, enum dw_lint lint,
                  struct dw_span span, const char *format, ...)
{
    if (rule && is_silenced(rule, lint))
        return false;
    va_list args;
    va_start(args, format);
    dw_diag_vadd(diags, DW_SEVERITY_WARNING, codes[lint], span, format, args);
    va_end(args);
    return true;
}

void dw_lint_refuse(struct dw_linter *linter, enum dw_lint lint, struct dw_span span,
                    const char *format, ...)
{
    va_list args;
    va_start(args, format);
    dw_diag_vadd(linter->diags, DW_SEVERITY_ERROR, codes[lint], span, format, args);
    va_end(args);
}

const char *dw_lint_rule_name(struct dw_linter *linter, const struct dw_rule *rule)
{
    const struct dw_source *source = rule->span.source;
    const char *name = NULL;
    if (rule->id.len > 0)
        name = dw_arena_printf(&linter->arena, "`%.*s`", DW_STR_ARGS(rule->id));
    else if (source)
        name = dw_arena_printf(&linter->arena, "the rule at %s:%zu", source->name,
                               (size_t)dw_source_position(source, rule->span.start).line);
    return name ? name : "another rule";
}

static void check_allow(struct dw_linter *linter, const struct dw_rule *rule)
{
    const struct dw_annotation *allow = find_allow(rule);
    struct dw_str list = allow ? allow->value : DW_STR("");
    for (struct dw_str code; allow && next_code(&list, &code);) {
        struct dw_nearest nearest = { .wanted = code };
        for (size_t i = 0; i < DW_COUNT(codes); i++)
            dw_nearest_offer(&nearest, dw_str_of(codes[i]));
        if ((!nearest.best.data || !dw_str_equal(nearest.best, code)) &&
            dw_lint_warn(linter->diags, rule, DW_LINT_UNKNOWN_LINT, allow->span,
                         "there is no lint `%.*s`", DW_STR_ARGS(code)))
            dw_diag_suggest(linter->diags, nearest.best);
    }
}

static void run_lints(struct dw_linter *linter)
{
    for (size_t i = 0; i < linter->policy->rule_count; i++) {
        check_allow(linter, linter->rules[i].rule);
        dw_lint_families(linter, &linter->rules[i]);
        dw_lint_history(linter, &linter->rules[i]);
        dw_lint_patterns(linter, &linter->rules[i]);
    }
    dw_lint_exposure(linter);
    dw_lint_logic(linter);
    if (linter->setting->portable)
        dw_lint_portability(linter);
    if (linter->steps_left == 0)
        dw_diag_add(linter->diags, DW_SEVERITY_ADVICE, NULL, (struct dw_span){ 0 },
                    "the policy is too large to compare every rule with every other, so some "
                    "shadowed rules may not be reported");
}

static void run(const struct dw_policy *policy, const struct dw_lint_setting *setting, bool all,
                struct dw_diags *diags)
{
    struct dw_linter linter = {
        .policy = policy, .setting = setting, .diags = diags, .steps_left = STEP_BUDGET
    };
    linter.rules = DW_NEW_ARRAY(&linter.arena, struct dw_rule_parts, policy->rule_count);
    for (size_t i = 0; linter.rules && i < policy->rule_count; i++)
        dw_rule_take_apart(&linter.arena, &policy->rules[i], &linter.rules[i]);
    if (linter.rules && !linter.arena.failed) {
        dw_lint_structure(&linter);
        for (size_t i = 0; i < policy->rule_count; i++)
            dw_lint_spelling(&linter, &linter.rules[i]);
        if (all)
            run_lints(&linter);
    }
    if (linter.arena.failed)
        dw_diag_error(diags, (struct dw_span){ 0 }, "out of memory");
    dw_arena_free(&linter.arena);
}

bool dw_lint_load(const struct dw_policy *policy, const char *home, struct dw_diags *diags)
{
    size_t before = diags->errors;
    run(policy, &(struct dw_lint_setting){ .home = home }, false, diags);
    return diags->errors == before;
}

void dw_lint_all(const struct dw_policy *policy, const struct dw_lint_setting *setting,
                 struct dw_diags *diags)
{
    run(policy, setting, true, diags);
}
