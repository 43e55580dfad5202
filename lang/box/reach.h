// lang/box/reach.h: what a policy could decide or observe, worked out before anything runs.
//
// The enforcer installs only the hooks that this calls for, and mounts only what a permit could
// reach. Every answer errs towards "it could".
#pragma once

#include "base/arena.h"
#include "lang/box/vocabulary.h"
#include "lang/policy.h"

struct dw_use {
    bool permitted, forbidden; // Some permit, or forbid, could match it.
    bool observed;             // It could change what some temporal condition says.
};

// Where a file permit could apply: the literal path of an `==`, or the directory before a
// pattern's first wildcard. Spelled as rules spell it, so it may start with "~".
struct dw_permit_root {
    const char *path;
    bool in_workspace; // It came from `workspace_path`, and is relative: "." for all of it.
    bool writable;     // The permit covers a write, delete or move.
};

// A file as rules see it.
struct dw_file_name {
    struct dw_str path, workspace_path;
};

struct dw_reach {
    struct dw_use actions[DW_ACTION_COUNT];
    struct dw_use operations[DW_FILE_OPERATION_COUNT];
    bool named[DW_FILE_OPERATION_COUNT]; // A rule or predicate spells this operation out.
    bool observes_exit_status;           // Some predicate could match a shell:* response.
    struct dw_permit_root *roots;
    size_t root_count;
    // Some permit, for reading or for changing, names no directory, so it applies to all in view.
    bool permits_any_read, permits_any_change;
    const struct dw_path_tests *path_tests;
};

// The result lives in `arena` and borrows from `policy`. NULL if memory runs out.
const struct dw_reach *dw_reach_new(struct dw_arena *arena, const struct dw_policy *policy);

// False only if every test that the policy makes on a file's name treats the two alike.
bool dw_reach_tells_apart(const struct dw_reach *reach, struct dw_file_name a,
                          struct dw_file_name b);
