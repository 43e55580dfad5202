// Steps on files. No file is touched, so every path counts as existing and as already resolved.
#include "base/path.h"
#include "cli/scenario/stage.h"
#include "config/paths.h"
#include "lang/box/cases.h"

// One request of an act, on its first or second path.
struct part {
    enum dw_file_operation operation;
    size_t operand;
    bool implied; // Allowed along with the part before it, unless a rule forbids it.
    bool no_outcome;
};

enum { PARTS_MAX = 4 };

static const struct act {
    size_t count;
    struct part parts[PARTS_MAX];
    bool opens;
} acts[] = {
    [DW_VERB_READ] = { 1, { { .operation = DW_FILE_READ_CONTENT } }, true },
    [DW_VERB_LIST] = { 1, { { .operation = DW_FILE_ENUMERATE } }, true },
    [DW_VERB_STAT] = { 1, { { .operation = DW_FILE_READ_METADATA } }, false },
    [DW_VERB_WRITE] = { 1, { { .operation = DW_FILE_WRITE_CONTENT } }, true },
    [DW_VERB_MKDIR] = { 1, { { .operation = DW_FILE_CREATE_DIR } }, false },
    [DW_VERB_CHMOD] = { 1, { { .operation = DW_FILE_SET_PERMISSIONS } }, false },
    [DW_VERB_SYMLINK] = { 1, { { .operation = DW_FILE_SYMLINK } }, false },
    [DW_VERB_DELETE] = { 1, { { .operation = DW_FILE_REMOVE_FILE } }, false },
    [DW_VERB_RMDIR] = { 1, { { .operation = DW_FILE_REMOVE_DIR } }, false },
    [DW_VERB_MOVE] = { 4,
                       { { .operation = DW_FILE_RENAME, .no_outcome = true },
                         { .operation = DW_FILE_READ_CONTENT },
                         { .operation = DW_FILE_RENAME, .operand = 1 },
                         { .operation = DW_FILE_WRITE_CONTENT, .operand = 1, .implied = true } },
                       false },
    [DW_VERB_LINK] = { 3,
                       { { .operation = DW_FILE_READ_CONTENT },
                         { .operation = DW_FILE_WRITE_CONTENT },
                         { .operation = DW_FILE_WRITE_CONTENT, .operand = 1 } },
                       false },
};

const char *dw_stage_path(struct dw_arena *arena, const struct dw_plan *plan, const char *folder,
                          const char *text)
{
    bool in_home = text[0] == '~' && (text[1] == '/' || text[1] == '\0');
    const char *base = in_home ? plan->home : folder;
    const char *path = dw_arena_printf(arena, "%s/%s", text[0] == '/' ? "" : base, text + in_home);
    path = path ? dw_path_tidy(arena, path) : NULL;
    return path ? path : "/";
}

const char *dw_stage_spell(struct dw_arena *arena, const struct dw_plan *plan, const char *path)
{
    const char *spelled = dw_path_spell(arena, plan->home, path);
    return spelled ? spelled : path;
}

// The length of the most specific grant of this kind around `path`; 0 if there is none.
static size_t cover(const struct dw_stage *stage, enum dw_grant_kind kind, const char *path)
{
    size_t longest = 0;
    for (size_t i = 0; i < stage->sandbox->grant_count; i++) {
        const struct dw_grant *grant = &stage->sandbox->grants[i];
        if (grant->kind == kind && dw_path_within(path, grant->path) &&
            strlen(grant->path) > longest)
            longest = strlen(grant->path);
    }
    return longest;
}

bool dw_stage_covers(const struct dw_stage *stage, enum dw_grant_kind kind, const char *path)
{
    return cover(stage, kind, path) > 0;
}

static bool within_any(const char *path, const char *const *folders)
{
    for (; *folders; folders++) {
        if (dw_path_within(path, *folders))
            return true;
    }
    return false;
}

static bool is_system(const char *path)
{
    static const char *const folders[] = { "/usr",   "/bin",           "/sbin", "/lib",
                                           "/lib64", "/etc/ssl/certs", NULL };
    return within_any(path, folders);
}

static bool is_private(const struct dw_stage *stage, const char *path)
{
    static const char *const folders[] = { "/tmp", "/var/tmp", "/dev", "/proc", NULL };
    return within_any(path, folders) && !dw_path_within(path, stage->scenery->plan->home) &&
           !dw_path_within(path, stage->sandbox->workspace) && !cover(stage, DW_GRANT_READ, path) &&
           !cover(stage, DW_GRANT_WRITE, path);
}

static bool is_granted(const struct dw_stage *stage, enum dw_file_operation operation,
                       const char *path)
{
    size_t read = cover(stage, DW_GRANT_READ, path);
    size_t write = cover(stage, DW_GRANT_WRITE, path);
    if (dw_file_operations[operation].action != DW_ACTION_FS_READ)
        return write > 0 && write >= read;
    return read > 0 || is_system(path) ||
           (operation != DW_FILE_READ_CONTENT && cover(stage, DW_GRANT_LIST, path)) ||
           (operation == DW_FILE_READ_METADATA && (write || cover(stage, DW_GRANT_METADATA, path)));
}

static bool is_on_floor(const struct dw_stage *stage, bool changes, const char *path)
{
    const struct dw_plan *plan = stage->scenery->plan;
    const char *in_home = dw_path_below(path, plan->home);
    struct dw_strings stores = dw_credential_stores();
    for (size_t i = 0; in_home && i < stores.count; i++) {
        if (dw_path_within(in_home, stores.items[i]) && !cover(stage, DW_GRANT_READ, path) &&
            !cover(stage, DW_GRANT_WRITE, path))
            return true;
    }
    return cover(stage, DW_GRANT_DENY, path) ||
           (changes && (cover(stage, DW_GRANT_DENY_WRITE, path) ||
                        dw_strings_contain(plan->config_files, path) ||
                        dw_strings_contain(plan->policy_files, path)));
}

static const char *stand_in_for(const struct dw_process_plan *sandbox, const char *path)
{
    for (size_t i = 0; i < sandbox->mask_count; i++) {
        if (strcmp(sandbox->masks[i].path, path) == 0)
            return sandbox->masks[i].stand_in;
    }
    return NULL;
}

// Leaves `request->id` at 0 if no event was raised.
static bool ask(struct dw_stage *stage, const struct part *part, struct dw_staged_request *request)
{
    const struct dw_plan *plan = stage->scenery->plan;
    const char *workspace = stage->sandbox->workspace;
    const char *path =
        dw_stage_path(&stage->scratch, plan, workspace, stage->step->operands.items[part->operand]);
    const char *stand_in = stand_in_for(stage->sandbox, path);
    request->action = dw_file_operations[part->operation].action;
    bool changes = request->action != DW_ACTION_FS_READ;
    if (is_private(stage, path) || (part->operation == DW_FILE_READ_METADATA &&
                                    !stage->scenery->reach->named[part->operation]))
        return true;
    if (is_on_floor(stage, changes, path) || (changes && stand_in))
        return dw_stage_refuse(stage, request->action);
    request->granted = part->implied || stand_in || is_granted(stage, part->operation, path);
    if (cover(stage, DW_GRANT_UNWATCHED, path))
        return request->granted || dw_stage_refuse(stage, request->action);

    path = stand_in ? stand_in : path;
    const char *relative = dw_path_below(path, workspace);
    if (relative && !*relative)
        relative = ".";
    struct dw_field fields[] = {
        dw_text_field("path", dw_stage_spell(&stage->scratch, plan, path)),
        dw_text_field("workspace_path", relative ? relative : ""),
        { DW_STR("operation"), dw_entity(&dw_file_operations[part->operation].uid) },
    };
    request->input = dw_stage_input(stage, fields, DW_COUNT(fields));
    return dw_stage_decide(stage, request, 1);
}

void dw_play_file(struct dw_stage *stage)
{
    static const struct dw_uid results[] = {
        { DW_STR_INIT("Box::FsResponseResult"), DW_STR_INIT("completed") },
        { DW_STR_INIT("Box::FsResponseResult"), DW_STR_INIT("descriptor_issued") },
    };
    const struct act *act = &acts[stage->step->verb];
    struct dw_staged_request requests[PARTS_MAX] = { 0 };
    size_t allowed = 0;
    while (allowed < act->count && ask(stage, &act->parts[allowed], &requests[allowed]))
        allowed++;
    for (size_t i = 0; i < allowed; i++) {
        if (requests[i].id == 0 || act->parts[i].no_outcome)
            continue;
        if (stage->denied)
            dw_stage_fail(stage, &requests[i]);
        else
            dw_stage_respond(stage, &requests[i], "result", dw_entity(&results[act->opens]));
    }
}
