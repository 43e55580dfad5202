// cli/scenario/script.h: a file of scenarios, as docs/scenarios.md describes it.
#pragma once

#include "lang/diag.h"

enum { DW_SCRIPT_BYTES_MAX = 1 << 20, DW_SCRIPT_STEPS_MAX = 100000 };

// X(constant, word, operands, what they are)
#define DW_VERBS(X)                               \
    X(READ, "read", 1, "a path")                  \
    X(LIST, "list", 1, "a path")                  \
    X(STAT, "stat", 1, "a path")                  \
    X(WRITE, "write", 1, "a path")                \
    X(MKDIR, "mkdir", 1, "a path")                \
    X(CHMOD, "chmod", 1, "a path")                \
    X(SYMLINK, "symlink", 1, "the link's path")   \
    X(DELETE, "delete", 1, "a path")              \
    X(RMDIR, "rmdir", 1, "a path")                \
    X(MOVE, "move", 2, "a path, `to` and a path") \
    X(LINK, "link", 2, "a path, `to` and a path") \
    X(RUN, "run", -1, "a program")                \
    X(START, "start", -1, "a program")            \
    X(FINISH, "finish", 0, "nothing")             \
    X(CONNECT, "connect", 1, "a host")            \
    X(WEBSOCKET, "websocket", 1, "a URL")         \
    X(PUSH, "push", 2, "a ref, `to` and a URL")   \
    X(CALL, "call", 2, "a server and a tool")     \
    X(WAIT, "wait", 1, "a time, such as 5m")      \
    X(REQUEST, "GET", 1, "a URL")

enum dw_verb {
#define X(name, ...) DW_VERB_##name,
    DW_VERBS(X)
#undef X
};

struct dw_url {
    const char *host, *path, *query;
    uint16_t port;
    bool tls;
};

struct dw_scenario_step {
    enum dw_verb verb;
    struct dw_span span;
    size_t times;
    struct dw_strings operands;
    const char *method;
    struct dw_url url;
    uint64_t seconds, bytes;
    int64_t status; // -1 for the usual one.
    const char *actor, *sandbox, *address;
    struct dw_strings headers;
    bool denied;
    const char *by; // The rule that must decide it, or NULL.
};

struct dw_scenario {
    struct dw_str name;
    struct dw_span span;
    struct dw_scenario_step *steps;
    size_t step_count;
};

struct dw_script {
    struct dw_strings policies; // As written.
    const char *config, *workspace;
    struct dw_scenario *scenarios;
    size_t scenario_count;
};

// The result lives in `arena` and borrows from `source`. NULL after adding every error.
struct dw_script *dw_script_parse(struct dw_arena *arena, const struct dw_source *source,
                                  struct dw_diags *diags);
