#include <time.h>

#include "enforce/run/state.h"

bool dw_run_leave_environment(struct dw_run *run, struct dw_error *err)
{
    // Not from the name service, which would load modules and open the host's sockets.
    const char *user = getenv("USER");
    run->host.user = dw_arena_copy(&run->arena, dw_str_of(user && *user ? user : "dwbox"));

    tzset(); // Denials give the time in the operator's zone.
    size_t kept = 0;
    for (char **variable = environ; *variable; variable++) {
        if (strncmp(*variable, "TZ=", 3) == 0)
            environ[kept++] = *variable;
        else
            explicit_bzero(*variable, strlen(*variable));
    }
    environ[kept] = NULL;
    return run->host.user || dw_fail_memory(err);
}
