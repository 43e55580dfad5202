#include "config/trust.h"

#include <fcntl.h>
#include <inttypes.h>

#include <stdio.h>

#include "base/file.h"
#include "base/hash.h"
#include "config/toml.h"

static bool name_record(const struct dw_plan *plan, struct dw_buf *path)
{
    dw_buf_printf(path, "%s/trusted/%016" PRIx64, plan->state_root,
                  dw_hash(dw_str_of(plan->config_path), 0));
    return !path->failed;
}

static bool build_record(const struct dw_plan *plan, struct dw_buf *record)
{
    dw_buf_add(record, plan->config_path, strlen(plan->config_path) + 1);
    dw_buf_add_str(record, plan->config_text);
    return !record->failed;
}

enum dw_trust dw_trust_find(const struct dw_plan *plan)
{
    dw_autobuf struct dw_buf path = { 0 };
    dw_autobuf struct dw_buf wanted = { 0 };
    dw_autobuf struct dw_buf found = { 0 };
    struct dw_error ignored;
    if (!name_record(plan, &path) || !build_record(plan, &wanted) ||
        !dw_file_read(path.data, wanted.len + DW_TOML_SIZE_MAX, &found, &ignored))
        return DW_TRUST_NONE;
    return dw_str_equal(dw_buf_str(&found), dw_buf_str(&wanted)) ? DW_TRUST_CURRENT
                                                                 : DW_TRUST_CHANGED;
}

bool dw_trust_record(const struct dw_plan *plan, struct dw_error *err)
{
    dw_autobuf struct dw_buf folder = { 0 };
    dw_autobuf struct dw_buf path = { 0 };
    dw_autobuf struct dw_buf draft = { 0 };
    dw_autobuf struct dw_buf record = { 0 };
    dw_buf_printf(&folder, "%s/trusted", plan->state_root);
    dw_buf_printf(&draft, "%s/trusted/draft-XXXXXX", plan->state_root);
    if (folder.failed || draft.failed || !name_record(plan, &path) || !build_record(plan, &record))
        return dw_fail_memory(err);
    if (!dw_make_directories(folder.data, 0700, err))
        return false;

    // A record cut short would vouch for a prefix of the file, so it appears whole or not at all.
    dw_autoclose int fd = mkostemp(draft.data, O_CLOEXEC);
    if (fd < 0)
        return dw_fail(err, errno, "create a file in '%s'", folder.data);
    if (dw_fd_write(fd, dw_buf_str(&record)) && rename(draft.data, path.data) == 0)
        return true;
    dw_error_set(err, errno, "write '%s'", path.data);
    unlink(draft.data);
    return false;
}

bool dw_trust_revoke(const struct dw_plan *plan, struct dw_error *err)
{
    dw_autobuf struct dw_buf path = { 0 };
    if (!name_record(plan, &path))
        return dw_fail_memory(err);
    if (unlink(path.data) != 0 && errno != ENOENT)
        return dw_fail(err, errno, "remove '%s'", path.data);
    return true;
}
