#include "tests/unit/config/project.h"

#include <ftw.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>

#include "base/file.h"
#include "tests/unit/unit.h"

static char top[PATH_MAX], home[PATH_MAX + 8];
static struct dw_buf shown;

void project_write(const char *path, const char *text)
{
    struct dw_error err;
    dw_autofree char *folder = strdup(path);
    char *slash = folder ? strrchr(folder, '/') : NULL;
    if (slash) {
        *slash = '\0';
        assert_true(dw_make_directories(folder, 0755, &err));
    }
    FILE *file = fopen(path, "we");
    assert_non_null(file);
    fputs(text, file);
    fclose(file);
}

int project_set_up(void **state)
{
    (void)state;
    char pattern[] = "/tmp/dwbox-plan-XXXXXX";
    if (!mkdtemp(pattern) || !realpath(pattern, top) || chdir(top) != 0)
        return -1;
    snprintf(home, sizeof home, "%s/home", top);
    project_write("home/project/src/main.c", "");
    project_write("home/data/file", "");
    clearenv();
    setenv("HOME", home, 1);
    return chdir("home/project");
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

int project_tear_down(void **state)
{
    (void)state;
    dw_buf_free(&shown);
    return nftw(top, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

static void read_flags(struct dw_arena *arena, const char *line, struct dw_flags *flags)
{
    const struct {
        const char *name, **text;
        struct dw_strings *list;
    } known[] = {
        { "--config", &flags->config, NULL }, { "--policy", &flags->policy, NULL },
        { "--name", &flags->name, NULL },     { "--timeout", &flags->timeout, NULL },
        { "-e", NULL, &flags->env },          { "-v", NULL, &flags->volumes },
        { "--tmpfs", NULL, &flags->tmpfs },   { "-p", NULL, &flags->published },
        { "--", NULL, &flags->arguments },    { "--baseline", NULL, &flags->baselines },
    };
    struct dw_str rest = dw_str_of(line);
    for (struct dw_str word; dw_str_split(&rest, ' ', &word);) {
        flags->clear_env |= dw_str_is(word, "-K");
        flags->broker_only |= dw_str_is(word, "--broker");
        flags->no_network |= dw_str_is(word, "--no-network");
        for (size_t i = 0; i < DW_COUNT(known); i++) {
            struct dw_str value;
            if (!dw_str_is(word, known[i].name) || !dw_str_split(&rest, ' ', &value))
                continue;
            if (known[i].text)
                *known[i].text = dw_arena_copy(arena, value);
            else
                assert_true(dw_strings_push(arena, known[i].list, dw_arena_copy(arena, value)));
        }
    }
}

static void show_list(struct dw_buf *out, const char *owner, const char *label,
                      struct dw_strings list)
{
    for (size_t i = 0; i < list.count; i++)
        dw_buf_printf(out, "%s %s %s;\n", owner, label, list.items[i]);
}

static void show_process(struct dw_buf *out, const struct dw_process_plan *p)
{
    const char *who = p->sandbox;
    dw_buf_printf(out, "%s workspace %s;\n%s contained %d;\n%s runs", who, p->workspace, who,
                  p->contain_egress, who);
    for (size_t i = 0; i < p->command.count; i++)
        dw_buf_printf(out, " %s", p->command.items[i]);
    dw_buf_add_text(out, ";\n");
    show_list(out, who, "env", p->env);
    show_list(out, who, "tmpfs", p->tmpfs);
    for (size_t i = 0; i < p->grant_count; i++)
        dw_buf_printf(out, "%s %s %s; as %s;\n", who, dw_grant_kind_name(p->grants[i].kind),
                      p->grants[i].path, p->grants[i].written);
    for (size_t i = 0; i < p->mask_count; i++)
        dw_buf_printf(out, "%s mask %s %s;\n", who, p->masks[i].path, p->masks[i].stand_in);
    for (size_t i = 0; i < p->bind_count; i++)
        dw_buf_printf(out, "bind %s %s %d;\n", p->binds[i].host, p->binds[i].box,
                      p->binds[i].read_only);
    for (size_t i = 0; i < p->ingress_count; i++)
        dw_buf_printf(out, "port %s %u %u;\n", p->ingress[i].address, p->ingress[i].host_port,
                      p->ingress[i].box_port);
}

static void show_plan(struct dw_buf *out, const struct dw_plan *plan)
{
    const struct dw_limits *limits = &plan->limits;
    dw_buf_printf(out, "box_dir %s;\nloaded %s;\nlog_only %d;\n", plan->box_dir, plan->name,
                  plan->log_only);
    dw_buf_printf(out, "limits %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 ";\n",
                  limits->memory_bytes, limits->disk_bytes, limits->processes, limits->cpu_seconds,
                  limits->wall_seconds);
    dw_buf_printf(out, "history %" PRIu64 " %" PRIu64 " %" PRIu64 ";\n",
                  plan->history.max_age_seconds, plan->history.max_bytes,
                  plan->history.state_bytes);
    for (size_t i = 0; i < plan->policy_files.count; i++)
        dw_buf_printf(out, "policy %zu %s;\n", i, plan->policy_files.items[i]);
    show_list(out, "plan", "note", plan->notes);
    show_list(out, "plan", "unsupported", plan->unsupported);
    if (plan->agent.sandbox)
        show_process(out, &plan->agent);
    for (size_t i = 0; i < plan->tool_count; i++)
        show_process(out, &plan->tools[i]);
}

const char *project_load(const char *flags, enum dw_plan_purpose purpose)
{
    dw_autoarena struct dw_arena arena = { 0 };
    dw_autobuf struct dw_buf text = { 0 };
    struct dw_flags parsed = { 0 };
    struct dw_error err;
    read_flags(&arena, flags, &parsed);
    struct dw_plan *plan = dw_plan_load(&parsed, purpose, &err);
    dw_arena_free(&arena); // A plan must not borrow from its flags.
    if (plan)
        show_plan(&text, plan);
    else
        dw_buf_printf(&text, "error: %s", err.message);
    dw_plan_free(plan);

    dw_buf_clear(&shown);
    const char *rest = dw_buf_text(&text);
    for (const char *found; (found = strstr(rest, home)); rest = found + strlen(home))
        dw_buf_printf(&shown, "%.*s~", (int)(found - rest), rest);
    dw_buf_add_text(&shown, rest);
    return dw_buf_text(&shown);
}

void assert_holds(const char *text, const char *wanted)
{
    struct dw_str rest = dw_str_of(wanted);
    for (struct dw_str line; dw_str_split(&rest, '\n', &line);) {
        size_t absent = line.data[0] == '!';
        if ((memmem(text, strlen(text), line.data + absent, line.len - absent) == NULL) != absent) {
            fprintf(stderr, "%s\n", text);
            fail_msg("wanted '%.*s'", DW_STR_ARGS(line));
        }
    }
}

void project_expect(const struct plan_case *cases, size_t count, enum dw_plan_purpose purpose)
{
    for (size_t i = 0; i < count; i++) {
        char flags[512];
        snprintf(flags, sizeof flags, "--config box.toml %s -- true", cases[i].flags);
        project_write("box.toml", cases[i].config);
        assert_holds(project_load(flags, purpose), cases[i].wanted);
    }
}
