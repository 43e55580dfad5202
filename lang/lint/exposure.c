// What the policy as a whole leaves open, or shuts by mistake.
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>

#include "base/path.h"
#include "lang/lint/linter.h"

static bool matches_any(const char *path, const char *const *globs, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (fnmatch(globs[i], path, 0) == 0)
            return true;
    }
    return false;
}

bool dw_lint_looks_secret(struct dw_str path)
{
    static const char *const secret[] = {
        "*/.env",     "*/.env.*",    "*/.envrc",    "*/.aws/*",           "*/.ssh/id_*",
        "*/.gnupg/*", "*/.kube/*",   "*/.netrc",    "*/.pypirc",          "*/.git-credentials",
        "*.key",      "*/secrets/*", "*/.docker/*", "*/.config/gcloud/*", "*/.config/gh/*",
    };
    static const char *const public[] = { "*.example", "*.sample", "*.template", "*.pub" };
    char text[PATH_MAX];
    snprintf(text, sizeof text, "/%.*s", DW_STR_ARGS(path));
    return matches_any(text, secret, DW_COUNT(secret)) &&
           !matches_any(text, public, DW_COUNT(public));
}

static bool predicate_sees(const struct dw_cond *predicate, const struct dw_fact *facts,
                           size_t count)
{
    bool sees = dw_cases_of_predicate(predicate) & DW_CASE_READ;
    for (size_t i = 0; i < predicate->argument_count * count; i++) {
        const struct dw_argument *argument = &predicate->arguments[i / count];
        const struct dw_fact *fact = &facts[i % count];
        struct dw_str name = dw_value_str(fact->value);
        if (!dw_str_equal(dw_input_name(argument->field), fact->field))
            continue;
        if (!argument->term)
            sees &= dw_any_pattern_matches(argument->like, argument->like_count, name) &&
                    !dw_any_pattern_matches(argument->except, argument->except_count, name);
        else if (argument->term->kind == DW_TERM_LITERAL)
            sees &= dw_value_equal(argument->term->value, fact->value);
    }
    return sees;
}

// Whether some rule forbids the read, or makes the network depend on it.
static bool is_guarded(struct dw_linter *linter, const struct dw_fact *facts, size_t count)
{
    for (size_t i = 0; i < linter->policy->rule_count; i++) {
        const struct dw_rule_parts *rule = &linter->rules[i];
        if (rule->rule->forbid &&
            dw_probe_rule(linter, rule, (struct dw_probe){ DW_CASE_READ, facts, count }) == DW_YES)
            return true;
        for (size_t j = 0; rule->cases & DW_CASES_NETWORK && j < rule->predicate_count; j++) {
            if (predicate_sees(rule->predicates[j].predicate, facts, count))
                return true;
        }
    }
    return linter->steps_left == 0;
}

static bool report_secret(struct dw_linter *linter, const struct dw_rule *rule, struct dw_span span,
                          const struct dw_fact *facts, size_t count)
{
    if (is_guarded(linter, facts, count) ||
        !dw_lint_warn(linter->diags, rule, DW_LINT_UNGUARDED_SECRET, span,
                      "`%.*s` can be read and then sent out: no network rule depends on that read",
                      DW_STR_ARGS(dw_value_str(facts[0].value))))
        return false;
    dw_diag_help(linter->diags, "mask the file, forbid the read, or import \"no-exfiltration\"");
    return true;
}

static const char *sample_of(struct dw_arena *arena, const struct dw_fact *fact)
{
    if (!fact->pattern)
        return dw_arena_copy(arena, dw_value_str(fact->value));
    dw_autobuf struct dw_buf sample = { 0 };
    for (size_t i = 0; i < fact->pattern->count; i++)
        dw_buf_printf(&sample, "%s%.*s", i ? "*" : "", DW_STR_ARGS(fact->pattern->pieces[i]));
    return dw_arena_copy(arena, dw_buf_str(&sample));
}

static void check_permitted_secrets(struct dw_linter *linter, const struct dw_rule_parts *rule)
{
    for (size_t i = 0; !rule->rule->forbid && rule->cases & DW_CASE_READ && i < rule->test_count;
         i++) {
        const struct dw_field_test *test = &rule->tests[i];
        bool relative = dw_str_is(test->fact.field, "workspace_path");
        if (test->argument || test->lean != DW_LEANS_ALLOW ||
            !(relative || dw_str_is(test->fact.field, "path")))
            continue;
        const char *sample = sample_of(&linter->arena, &test->fact);
        if (!sample || !dw_lint_looks_secret(dw_str_of(sample)))
            continue;
        struct dw_fact fact = dw_fact_of(relative ? "workspace_path" : "path", sample);
        report_secret(linter, rule->rule, test->span, &fact, 1);
    }
}

static void check_secrets(struct dw_linter *linter)
{
    const struct dw_lint_setting *setting = linter->setting;
    const struct dw_rule_parts *way_out =
        dw_probe_permits(linter, (struct dw_probe){ .cases = DW_CASES(NET_CONNECT) });
    if (!way_out)
        return;
    for (size_t i = 0; i < linter->policy->rule_count; i++)
        check_permitted_secrets(linter, &linter->rules[i]);
    for (size_t i = 0; i < setting->secrets.count; i++) {
        const char *path = setting->secrets.items[i];
        const char *relative = setting->workspace ? dw_path_below(path, setting->workspace) : NULL;
        struct dw_fact facts[] = { dw_fact_of("path", path),
                                   dw_fact_of("workspace_path", relative ? relative : "") };
        report_secret(linter, way_out->rule, way_out->rule->span, facts, DW_COUNT(facts));
    }
}

static const struct dw_field_test *find_program_test(const struct dw_rule_parts *rule,
                                                     enum dw_lean lean, const char *name)
{
    for (size_t i = 0; i < rule->test_count; i++) {
        const struct dw_field_test *test = &rule->tests[i];
        if (!test->argument && test->lean == lean && dw_str_is(test->fact.field, "program") &&
            (!name || (!test->fact.pattern && dw_fact_admits(&test->fact, dw_str_of(name)))))
            return test;
    }
    return NULL;
}

static void check_denylists(struct dw_linter *linter)
{
    struct dw_fact copy[] = { dw_fact_of("program", "~/project/renamed"),
                              dw_fact_of("program_path", "~/project/renamed") };
    const struct dw_rule_parts *open =
        dw_probe_permits(linter, (struct dw_probe){ DW_CASES(SHELL_SPAWN), copy, DW_COUNT(copy) });
    for (size_t i = 0; open && linter->steps_left && i < linter->policy->rule_count; i++) {
        const struct dw_rule_parts *rule = &linter->rules[i];
        const struct dw_field_test *test = find_program_test(rule, DW_LEANS_DENY, NULL);
        if (test && dw_lint_warn(linter->diags, rule->rule, DW_LINT_PROGRAM_DENYLIST, test->span,
                                 "a copy under another name gets past this, as %s permits it",
                                 dw_lint_rule_name(linter, open->rule)))
            dw_diag_help(linter->diags, "permit the programs that are needed, or forbid the "
                                        "effect: the file change or the connection");
    }
}

static void check_interpreters(struct dw_linter *linter)
{
    static const char *const interpreters[] = { "python3", "python", "sh", "lua" };
    for (size_t i = 0; i < DW_COUNT(interpreters); i++) {
        struct dw_fact fact = dw_fact_of("program", interpreters[i]);
        const struct dw_rule_parts *permit =
            dw_probe_permits(linter, (struct dw_probe){ DW_CASES(SHELL_EXEC), &fact, 1 });
        // A rule that covers every start, or names the interpreter, means it.
        if (!permit || !linter->steps_left || permit->cases & DW_CASES(SHELL_SPAWN) ||
            find_program_test(permit, DW_LEANS_ALLOW, interpreters[i]))
            continue;
        if (dw_lint_warn(
                linter->diags, permit->rule, DW_LINT_PERMITS_INTERPRETER, permit->rule->action.span,
                "this permits the real `%s`, not a built-in subset of it", interpreters[i]))
            dw_diag_help(linter->diags, "list the programs with `context.input.program`");
        return;
    }
}

static void check_destination(struct dw_linter *linter, const struct dw_lint_destination *to)
{
    const char *suffix = dw_arena_printf(&linter->arena, ".%s", to->host);
    if (!suffix)
        return;
    struct dw_str pieces[] = { DW_STR(""), dw_str_of(suffix) };
    struct dw_pattern subdomains = { pieces, DW_COUNT(pieces) };
    struct dw_fact facts[] = { dw_fact_of("host", to->host),
                               { .field = DW_STR("port"), .value = dw_long(to->port) } };
    facts[0].pattern = to->subdomains ? &subdomains : NULL;
    struct dw_probe probe = { DW_CASES(NET_CONNECT), facts, to->port ? 2 : 1 };
    bool connects = dw_probe_permits(linter, probe);
    const char *lacking = connects ? "http:request" : "net:connect";
    probe.cases = DW_CASES_WEB;
    if (!(connects && dw_probe_permits(linter, probe)) &&
        dw_lint_warn(linter->diags, NULL, DW_LINT_UNUSED_CREDENTIAL, to->span,
                     "no rule permits `%s` to `%s%s`, so this credential is never sent", lacking,
                     to->subdomains ? "*." : "", to->host))
        dw_diag_help(linter->diags,
                     "[egress] only binds a credential; the policy must permit the host");
}

void dw_lint_exposure(struct dw_linter *linter)
{
    check_denylists(linter);
    check_interpreters(linter);
    for (size_t i = 0; i < linter->setting->destination_count; i++)
        check_destination(linter, &linter->setting->destinations[i]);
    check_secrets(linter);
}
