// A box_dir with a judge in it, and a machine whose disk and clocks a test can upset.
#pragma once

#include "engine/judge/judge.h"
#include "engine/store/store.h"
#include "tests/unit/unit.h"

#define ACTION(name) "Box::Action::\"" name "\""
#define PERMIT(name) "permit (principal, action == " ACTION(name) ", resource);\n"
#define FORBID(id, name) "@id(\"" id "\") forbid (principal, action == " ACTION(name) ", resource) "
#define READ_OF_ENV ACTION("fs:read") "::response{ input.path like \"*.env\" }"
#define TAINT_RULE FORBID("taint", "net:connect") "when temporal { ever " READ_OF_ENV " };\n"
#define TAINT_POLICY PERMIT("net:connect") TAINT_RULE
#define WINDOW_POLICY     \
    PERMIT("net:connect") \
    FORBID("recent", "net:connect") "when temporal { formerly within 1h " READ_OF_ENV " };\n"
// Permits `most` connections an hour.
#define BUDGET_RULE(most)                                                           \
    FORBID("budget", "net:connect")                                                 \
    "when temporal { (count for (t: Timepoint). where formerly within 1h (" ACTION( \
        "net:connect") "::request{} && tp(t))) > " #most " };\n"

struct machine {
    _Atomic int64_t wall_shift, steady_shift;
    _Atomic bool disk_full, sync_fails;
    _Atomic int syncs, writes;
};
extern struct machine machine;

void let_time_pass(int64_t nanoseconds);

struct box {
    char dir[64];
    struct dw_judge_options options;
    struct dw_epoch epoch;
    struct dw_judge *judge;
    struct dw_verdict verdict; // Of the last request.
    struct dw_error err;
    _Atomic int explained;
    char explanation[4096]; // The last one.
    struct dw_arena arena;
};

int box_set_up(void **state);
int box_tear_down(void **state);
#define BOX_TEST(name)                      \
    static void name##_in(struct box *box); \
    static void name(void **state)          \
    {                                       \
        name##_in(*state);                  \
    }                                       \
    static void name##_in(struct box *box)
#define BOX_CASE(name) cmocka_unit_test_setup_teardown(name, box_set_up, box_tear_down)

#define assert_contains(text, part)                          \
    do {                                                     \
        if (!strstr((text), (part)))                         \
            fail_msg("`%s` is not in `%s`", (part), (text)); \
    } while (0)

struct dw_policy *policy_of(const char *text);
// Stops a judge that is open, and opens another.
bool box_try_start(struct box *box, const char *policy);
void box_start(struct box *box, const char *policy);
void box_stop(struct box *box);
// Makes the next start look like the first after a reboot.
void box_reboot(struct box *box);

// A request and what it points to.
struct act {
    struct dw_request request;
    struct dw_field fields[10];
};
// Files are granted, the rest is not. `target` is a path, a host or a program.
const struct dw_request *act_of(struct act *act, enum dw_action action, const char *target);
struct dw_value output_of(enum dw_action action, struct dw_field *field);

// Decides, and if allowed responds. True if the effect may happen.
bool box_do(struct box *box, enum dw_action action, const char *target);
#define box_read(box, path) box_do((box), DW_ACTION_FS_READ, (path))
#define box_write(box, path) box_do((box), DW_ACTION_FS_WRITE, (path))
#define box_connect(box, host) box_do((box), DW_ACTION_NET_CONNECT, (host))

struct log {
    struct dw_entry *entries;
    size_t count;
};
// What is on disk now, as another process would see it.
struct log box_log(struct box *box);
bool box_verify(struct box *box, struct dw_store_audit *audit);
const char *box_path(struct box *box, const char *name);
// Changes the database behind the store's back.
void box_sql(struct box *box, const char *sql);
