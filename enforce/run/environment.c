#include <time.h>

#include "base/variables.h"
#include "enforce/run/state.h"

static bool set(struct dw_arena *arena, struct dw_strings *env, const char *name, const char *value)
{
    return dw_variables_get(*env, name) ||
           dw_strings_push(arena, env, dw_arena_printf(arena, "%s=%s", name, value));
}

// From the environment, as the name service would load modules and open the host's sockets.
static const char *user_name(void)
{
    const char *name = getenv("USER");
    return name && *name ? name : "dwbox";
}

static bool copy_list(struct dw_arena *arena, struct dw_strings from, struct dw_strings *to)
{
    bool fits = true;
    for (size_t i = 0; fits && i < from.count; i++)
        fits = dw_strings_push(arena, to, from.items[i]);
    return fits;
}

static bool end_with_null(struct dw_arena *arena, struct dw_strings *list)
{
    if (!DW_PUSH(arena, list->items, list->count))
        return false;
    list->count--;
    return true;
}

bool dw_run_command_line(struct dw_run *run, struct dw_box_spec *spec, struct dw_error *err)
{
    struct dw_arena *arena = &run->arena;
    const struct dw_process_plan *agent = &run->plan->agent;
    struct dw_strings *env = &spec->environment;
    bool fits = copy_list(arena, agent->command, &spec->command) &&
                copy_list(arena, agent->env, env) && set(arena, env, "PWD", agent->workspace) &&
                set(arena, env, "USER", user_name()) &&
                set(arena, env, "PATH", "/usr/local/bin:/usr/bin:/bin") &&
                (!run->egress || dw_egress_environment(run->egress, agent->sandbox, arena, env)) &&
                end_with_null(arena, &spec->command) && end_with_null(arena, env);
    return fits || dw_fail_memory(err);
}

void dw_run_wipe_environment(void)
{
    tzset(); // Denials give the time in the operator's zone.
    size_t kept = 0;
    for (char **variable = environ; *variable; variable++) {
        if (strncmp(*variable, "TZ=", 3) == 0)
            environ[kept++] = *variable;
        else
            explicit_bzero(*variable, strlen(*variable));
    }
    environ[kept] = NULL;
}
