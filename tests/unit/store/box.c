#include "tests/unit/store/box.h"

#include <ftw.h>
#include <sqlite3.h>
#include <stdio.h>

static void keep_explanation(void *context, const char *explanation)
{
    struct box *box = context;
    box->explained++;
    snprintf(box->explanation, sizeof box->explanation, "%s", explanation);
}

int box_set_up(void **state)
{
    struct box *box = calloc(1, sizeof *box);
    assert_non_null(box);
    snprintf(box->dir, sizeof box->dir, "/tmp/dwbox-store-XXXXXX");
    assert_non_null(mkdtemp(box->dir));
    box->options = (struct dw_judge_options){
        .box_dir = box->dir,
        .epoch = &box->epoch,
        .on_denial = keep_explanation,
        .context = box,
    };
    machine = (struct machine){ 0 };
    *state = box;
    return 0;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

int box_tear_down(void **state)
{
    struct box *box = *state;
    if (box->judge)
        (void)!dw_judge_close(box->judge, &box->err);
    int result = nftw(box->dir, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
    dw_arena_free(&box->arena);
    free(box);
    return result;
}

struct dw_policy *policy_of(const char *text)
{
    dw_autoarena struct dw_arena arena = { 0 };
    dw_autodiags struct dw_diags diags = { 0 };
    const struct dw_source *source =
        dw_source_from_text(&arena, "policy.dw", dw_str_of(text ? text : ""), &diags);
    struct dw_policy *policy = dw_policy_load_box(&source, text ? 1 : 0, &diags);
    if (!policy) {
        dw_autobuf struct dw_buf findings = { 0 };
        dw_diags_print(&findings, &diags);
        fail_msg("%s", dw_buf_text(&findings));
    }
    return policy;
}

void box_stop(struct box *box)
{
    if (box->judge && !dw_judge_close(dw_steal(&box->judge), &box->err))
        fail_msg("%s", box->err.message);
}

bool box_try_start(struct box *box, const char *policy)
{
    box_stop(box);
    box->judge = dw_judge_open(policy_of(policy), &box->options, &box->err);
    return box->judge != NULL;
}

void box_start(struct box *box, const char *policy)
{
    if (!box_try_start(box, policy))
        fail_msg("%s", box->err.message);
}

void box_reboot(struct box *box)
{
    box_stop(box);
    struct dw_store *store = dw_store_open(box->dir, DW_STORE_WRITE, &box->err);
    assert_non_null(store);
    struct dw_field boot = { DW_STR("boot"), dw_string(DW_STR("an earlier boot")) };
    assert_true(dw_store_put(store, "clock", dw_record(&boot, 1), &box->err));
    dw_store_close(store);
}

const struct dw_request *act_of(struct act *act, enum dw_action action, const char *target)
{
    static const struct dw_uid operations[] = {
        { DW_STR_INIT("Box::FsReadOperation"), DW_STR_INIT("read_content") },
        { DW_STR_INIT("Box::FsWriteOperation"), DW_STR_INIT("write_content") },
    };
    struct dw_value name = dw_string(dw_str_of(target));
    struct dw_field *field = act->fields;
    *field++ = (struct dw_field){ DW_STR("sandbox"), dw_string(DW_STR("agent")) };
    *field++ = (struct dw_field){ DW_STR("actor"), dw_string(DW_STR("/usr/bin/cat")) };
    bool on_file = action == DW_ACTION_FS_READ || action == DW_ACTION_FS_WRITE;
    if (on_file) {
        *field++ = (struct dw_field){ DW_STR("path"), name };
        *field++ = (struct dw_field){ DW_STR("workspace_path"), dw_string(DW_STR("")) };
        *field++ = (struct dw_field){ DW_STR("operation"),
                                      dw_entity(&operations[action == DW_ACTION_FS_WRITE]) };
    } else if (action == DW_ACTION_NET_CONNECT) {
        *field++ = (struct dw_field){ DW_STR("host"), name };
        *field++ = (struct dw_field){ DW_STR("port"), dw_long(443) };
    } else {
        *field++ = (struct dw_field){ DW_STR("program"), name };
    }
    act->request = (struct dw_request){
        .action = action,
        .input = dw_record(act->fields, (size_t)(field - act->fields)),
        .target = dw_str_of(target),
        .pid = 7,
        .granted = on_file,
    };
    return &act->request;
}

struct dw_value output_of(enum dw_action action, struct dw_field *field)
{
    static const struct dw_uid issued = { DW_STR_INIT("Box::FsResponseResult"),
                                          DW_STR_INIT("descriptor_issued") };
    if (action == DW_ACTION_NET_CONNECT)
        return (struct dw_value){ 0 };
    *field = (struct dw_field){ DW_STR("result"), dw_entity(&issued) };
    return dw_record(field, 1);
}

bool box_do(struct box *box, enum dw_action action, const char *target)
{
    struct act act;
    struct dw_field field;
    dw_judge_decide(box->judge, act_of(&act, action, target), &box->verdict);
    return box->verdict.allowed && dw_judge_respond(box->judge, &act.request, box->verdict.ticket,
                                                    output_of(action, &field));
}

struct gathering {
    struct dw_arena *arena;
    struct log log;
};

static bool gather(void *context, const struct dw_entry *entry, struct dw_error *err)
{
    struct gathering *gathering = context;
    struct dw_entry *copy = DW_PUSH(gathering->arena, gathering->log.entries, gathering->log.count);
    if (!copy)
        return dw_fail_memory(err);
    *copy = *entry;
    return dw_entry_copy_texts(gathering->arena, copy) || dw_fail_memory(err);
}

struct log box_log(struct box *box)
{
    struct gathering gathering = { .arena = &box->arena };
    struct dw_scan scan = { .visit = gather, .context = &gathering };
    struct dw_store *store = dw_store_open(box->dir, DW_STORE_READ, &box->err);
    if (!store || !dw_store_scan(store, &scan, &box->err))
        fail_msg("%s", box->err.message);
    dw_store_close(store);
    return gathering.log;
}

bool box_verify(struct box *box, struct dw_store_audit *audit)
{
    struct dw_store *store = dw_store_open(box->dir, DW_STORE_READ, &box->err);
    bool intact = store && dw_store_verify(store, audit, &box->err);
    dw_store_close(store);
    return intact;
}

const char *box_path(struct box *box, const char *name)
{
    return dw_arena_printf(&box->arena, "%s/private/%s", box->dir, name);
}

void box_sql(struct box *box, const char *sql)
{
    sqlite3 *db = NULL;
    assert_int_equal(sqlite3_open(box_path(box, "history.db"), &db), SQLITE_OK);
    if (sqlite3_exec(db, sql, NULL, NULL, NULL) != SQLITE_OK)
        fail_msg("%s", sqlite3_errmsg(db));
    sqlite3_close(db);
}
