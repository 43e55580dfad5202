// enforce/hooks/sandbox.h: a running box, with all that its hooks need.
//
// One thread serves every hook and traces every process. So no rename in the box can come between
// judging a name and using it, and a thread id cannot be reused before that thread has seen it end.
#pragma once

#include "enforce/box/box.h"
#include "enforce/egress/egress.h"
#include "engine/judge/judge.h"

// A file that is known by identity.
struct dw_file_id {
    dev_t device;
    ino_t inode;
};

// What the policy in force, and those before it in this run, could care about.
struct dw_interest {
    bool matters[DW_FILE_OPERATION_COUNT]; // A rule could forbid or observe it.
    bool observed[DW_FILE_OPERATION_COUNT], named[DW_FILE_OPERATION_COUNT];
    const struct dw_reach *reach;
    const struct dw_interest *earlier;
};

struct dw_sandbox {
    const char *name;
    const struct dw_view *view;
    const struct dw_interest *_Atomic interest; // A reload replaces it.
    const struct dw_box *box;
    struct dw_judge *judge;
    struct dw_egress *egress; // NULL if the box's connections do not go to the gateway.
    bool audit_all, host_network;
    // The host's files that the box got as standard streams, and how each was opened.
    struct dw_stream {
        struct dw_file_id id;
        int access_mode;
    } streams[3];

    // The rest belongs to the hooks, and starts zeroed.
    dev_t proc_device;
    uint64_t *mount_ids;
    size_t mount_id_count;
    struct dw_wait *waits;
    struct dw_arrival *arrivals;
    struct dw_bound_socket *bound_sockets;
};
