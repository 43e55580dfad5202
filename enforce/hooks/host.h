// enforce/hooks/host.h: what tools and MCP servers need from a run.
//
// A service is a command that the agent can start but that does not run in the agent's box. The
// exec is judged like any other; the process then only waits, standing in for whatever serves its
// streams. A sibling is a further sandbox, with its own view, that shares the history.
//
// Callbacks run on the hook thread and must not block. Any thread may call the functions.
#pragma once

#include "config/plan.h"

struct dw_host;

// One start of a service. Everything in it is borrowed for the callback.
struct dw_visit {
    uint64_t id;
    int streams[3];
    struct dw_strings arguments; // Those after the service's own.
    const char *directory;       // On the host.
    const char *actor;           // The program that started it.
};

struct dw_service {
    // The program, then the arguments that a start must begin with. The longest match wins.
    struct dw_strings command;
    const char *search_path; // Where a bare program is looked for; or NULL.
    bool exact;              // No further argument may follow.
    bool wildcards;          // An argument "*" matches any one.
    bool exclusive;          // Starting its program with other arguments is refused.
    bool built_in;           // It has no file, and starting it needs no permit.
    // False, with `err`, makes the start fail with status 126.
    bool (*on_visit)(void *context, const struct dw_visit *visit, struct dw_error *err);
    // The stand-in got a signal; SIGKILL means that it is gone, and needs no dw_visit_finish.
    void (*on_signal)(void *context, uint64_t visit, int signal_number);
    void *context;
};

// Ends the stand-in with a status as a shell gives it. An id that has ended is ignored.
void dw_visit_finish(struct dw_host *host, uint64_t visit, int status);

struct dw_sibling {
    const struct dw_process_plan *process; // Borrowed until the run ends.
    struct dw_strings arguments;           // Added to its command.
    const char *directory;                 // Where it starts if it can see that; or NULL.
    int streams[3];                        // Borrowed for the call.
    struct dw_limits limits;               // Besides the run's.
    // Called once, when all its processes are gone. Not called if the start failed.
    void (*on_end)(void *context, uint64_t sibling, int status);
    void *context;
};

// Returns the sibling's id, or 0. Every program in it may start unless a rule forbids that. When
// the agent ends, all siblings are killed and no more start.
uint64_t dw_sibling_start(struct dw_host *host, const struct dw_sibling *sibling,
                          struct dw_error *err);
// Signals its first process's group; SIGKILL ends the whole sandbox.
void dw_sibling_signal(struct dw_host *host, uint64_t sibling, int signal_number);
