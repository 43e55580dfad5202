// Patterns that match more than their author meant, and paths that no event will name.
#include <ctype.h>
#include <limits.h>
#include <stdio.h>

#include "base/path.h"
#include "lang/lint/linter.h"

static void check_host(struct dw_linter *linter, const struct dw_rule *rule,
                       const struct dw_field_test *test)
{
    const struct dw_pattern *pattern = test->fact.pattern;
    if (!pattern || pattern->count < 2 || test->lean != DW_LEANS_ALLOW ||
        dw_pattern_matches(pattern, DW_STR("")))
        return;
    struct dw_str tail = pattern->pieces[pattern->count - 1];
    size_t dots = 0;
    for (size_t i = 0; i < tail.len; i++)
        dots += tail.data[i] == '.';
    bool glued = tail.len > 0 && isalnum((unsigned char)tail.data[0]) && pattern->count == 2 &&
                 pattern->pieces[0].len == 0;
    bool zone =
        dw_str_starts(tail, DW_STR(".")) && pattern->count == 2 && pattern->pieces[0].len == 0;
    if ((!glued && dots >= 2) || zone)
        return;
    dw_autobuf struct dw_buf example = { 0 };
    for (size_t i = 0; i + 1 < pattern->count; i++)
        dw_buf_printf(&example, "%.*sevil", DW_STR_ARGS(pattern->pieces[i]));
    dw_buf_add_str(&example, tail.len ? tail : DW_STR(".com"));
    if (dw_lint_warn(linter->diags, rule, DW_LINT_LOOSE_HOST, test->span,
                     "this also admits a domain that anyone can own, such as `%s`",
                     dw_buf_text(&example)))
        dw_diag_help(linter->diags,
                     "end the pattern with a dot and a whole domain: `*.example.com`");
}

static bool test_admits(const struct dw_field_test *test, const char *text)
{
    const struct dw_argument *argument = test->argument;
    return dw_fact_admits(&test->fact, dw_str_of(text)) &&
           !(argument &&
             dw_any_pattern_matches(argument->except, argument->except_count, dw_str_of(text)));
}

static void check_bundles(struct dw_linter *linter, const struct dw_rule_parts *rule,
                          const struct dw_field_test *test)
{
    // A pattern that also matches the neighbour is about the folder, not about keys.
    static const struct {
        const char *field, *bundle, *neighbour;
    } samples[] = {
        { "path", "/etc/ssl/certs/ca-certificates.crt", "/etc/ssl/certs/x" },
        { "path", "/usr/lib/python3/dist-packages/certifi/cacert.pem",
          "/usr/lib/python3/dist-packages/x" },
        { "workspace_path", ".venv/lib/python3.12/site-packages/certifi/cacert.pem",
          ".venv/lib/python3.12/site-packages/x" },
    };
    for (size_t i = 0; test->fact.pattern && test->cases & DW_CASE_READ && i < DW_COUNT(samples);
         i++) {
        bool inside = dw_str_is(test->fact.field, "workspace_path");
        struct dw_fact facts[] = { dw_fact_of(samples[i].field, samples[i].bundle),
                                   inside ? dw_fact_of("path", "~/project/.venv/certifi/cacert.pem")
                                          : dw_fact_of("workspace_path", "") };
        if (!dw_str_is(test->fact.field, samples[i].field) ||
            !test_admits(test, samples[i].bundle) || test_admits(test, samples[i].neighbour) ||
            (!test->argument &&
             dw_probe_rule(linter, rule, (struct dw_probe){ DW_CASE_READ, facts, 2 }) ==
                 (rule->rule->forbid ? DW_NO : DW_YES)))
            continue;
        if (dw_lint_warn(linter->diags, rule->rule, DW_LINT_MATCHES_CA_BUNDLE, test->span,
                         "this also matches `%s`, which TLS clients read at start",
                         samples[i].bundle))
            dw_diag_help(linter->diags, "name the keys more exactly, or make an exception for it");
        return;
    }
}

// The literal start of what the test names, as a whole path. NULL if there is none.
static const char *named_path(struct dw_linter *linter, const struct dw_fact *fact)
{
    const char *workspace = linter->setting->workspace;
    struct dw_str start = fact->pattern ? fact->pattern->pieces[0] : dw_value_str(fact->value);
    const char *rest = fact->pattern && fact->pattern->count > 1 ? "x" : "";
    if (dw_str_is(fact->field, "path") && start.len > 0)
        return dw_arena_printf(&linter->arena, "%.*s%s", DW_STR_ARGS(start), rest);
    if (!workspace || (start.len == 0 && !*rest))
        return NULL;
    return dw_arena_printf(&linter->arena, "%s/%.*s%s", workspace, DW_STR_ARGS(start), rest);
}

static bool within_any(const char *path, struct dw_strings folders)
{
    for (size_t i = 0; i < folders.count; i++) {
        if (dw_path_within(path, folders.items[i]))
            return true;
    }
    return false;
}

// Whether the pattern picks this folder out from its neighbours, as `*/secrets/*` does.
static bool singles_out(const struct dw_field_test *test, const char *folder)
{
    char inside[PATH_MAX];
    char beside[PATH_MAX];
    snprintf(inside, sizeof inside, "%s/x", folder);
    snprintf(beside, sizeof beside, "%.*sx", (int)(dw_path_name(folder) - folder), folder);
    return dw_str_is(test->fact.field, "path") && !test_admits(test, beside) &&
           (test_admits(test, inside) || test_admits(test, folder));
}

static const char *find_cover(struct dw_linter *linter, const struct dw_field_test *test)
{
    static const char *const private_folders[] = { "/tmp", "/var/tmp", "/dev", "/proc" };
    const struct dw_lint_setting *setting = linter->setting;
    const char *path = named_path(linter, &test->fact);
    for (size_t i = 0; i < setting->unwatched.count; i++) {
        const char *folder = setting->unwatched.items[i];
        if ((path && dw_path_within(path, folder)) || singles_out(test, folder))
            return folder;
    }
    for (size_t i = 0; path && i < DW_COUNT(private_folders); i++) {
        if (dw_path_within(path, private_folders[i]) && !within_any(path, setting->granted) &&
            !(setting->home && dw_path_within(path, setting->home)) &&
            !(setting->workspace && dw_path_within(path, setting->workspace)))
            return private_folders[i];
    }
    return NULL;
}

static void check_unwatched(struct dw_linter *linter, const struct dw_rule *rule,
                            const struct dw_field_test *test)
{
    const char *cover = find_cover(linter, test);
    if (cover && dw_lint_warn(linter->diags, rule, DW_LINT_HIDDEN_BY_UNWATCHED, test->span,
                              "`%s` is unwatched, so this rule never sees the files in it", cover))
        dw_diag_help(linter->diags, "an unwatched path raises no file events");
}

void dw_lint_patterns(struct dw_linter *linter, const struct dw_rule_parts *rule)
{
    for (size_t i = 0; i < rule->test_count; i++) {
        const struct dw_field_test *test = &rule->tests[i];
        bool names_file =
            test->cases & DW_CASES_FILE &&
            (dw_str_is(test->fact.field, "path") || dw_str_is(test->fact.field, "workspace_path"));
        if (dw_str_is(test->fact.field, "host"))
            check_host(linter, rule->rule, test);
        if (names_file && test->lean == DW_LEANS_DENY)
            check_bundles(linter, rule, test);
        if (names_file && test->lean != DW_LEANS_ALLOW)
            check_unwatched(linter, rule->rule, test);
    }
}
