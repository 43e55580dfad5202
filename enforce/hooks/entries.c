// Makes and removes directory entries on the caller's behalf, in a pinned directory.
#include "enforce/hooks/entries.h"

#include "enforce/hooks/hooks.h"

int dw_entry_check_free(const struct dw_target *entry)
{
    if (entry->fd >= 0)
        return -EEXIST;
    return entry->trailing_slash ? -ENOENT : 0;
}

int dw_entry_check_unguarded(struct dw_act *act, enum dw_file_operation operation,
                             const struct dw_target *entry)
{
    const struct dw_mount *mount = entry->place.mount;
    const struct dw_entry *guarded =
        mount && mount->kind == DW_MOUNT_HOST
            ? dw_view_guarded_below(act->call->sandbox->view, entry->place.host)
            : NULL;
    return guarded ? dw_act_refuse(act, operation, guarded->path, guarded->reason) : 0;
}

static int begin(struct dw_act *act, enum dw_file_operation operation,
                 const struct dw_target *entry)
{
    int result = dw_act_ask(act, operation, &entry->place, 0);
    return result < 0 ? result : dw_act_begin(act, DW_COMPLETED);
}

int64_t dw_hook_mkdir(struct dw_call *call)
{
    struct dw_act act = { .call = call };
    DW_TARGET(entry);
    int result = dw_resolve_argument(call, 0, DW_ENTRY, &entry);
    if (result == 0)
        result = entry.fd >= 0 ? -EEXIST : begin(&act, DW_FILE_CREATE_DIR, &entry);
    if (result < 0)
        return result;
    mode_t own_mask = dw_call_adopt_mask(call);
    result = dw_result(mkdirat(entry.directory, entry.name, (mode_t)call->args[2]));
    umask(own_mask);
    return dw_act_end(&act, DW_COMPLETED, result);
}

int64_t dw_hook_mknod(struct dw_call *call)
{
    mode_t mode = (uint16_t)call->args[2];
    if (S_ISCHR(mode) || S_ISBLK(mode))
        return -EPERM;
    struct dw_act act = { .call = call };
    DW_TARGET(entry);
    int result = dw_resolve_argument(call, 0, DW_ENTRY, &entry);
    if (result == 0)
        result = dw_entry_check_free(&entry);
    if (result == 0)
        result = begin(&act, DW_FILE_WRITE_CONTENT, &entry);
    if (result < 0)
        return result;
    mode_t own_mask = dw_call_adopt_mask(call);
    result = dw_result(mknodat(entry.directory, entry.name, mode, 0));
    umask(own_mask);
    return dw_act_end(&act, DW_COMPLETED, result);
}

// The link's target needs no permit: whatever is done through it is judged by the real path.
int64_t dw_hook_symlink(struct dw_call *call)
{
    char text[PATH_MAX];
    struct dw_act act = { .call = call };
    DW_TARGET(entry);
    int result = dw_call_read_string(call, call->args[2], text, sizeof text);
    if (result == 0)
        result = text[0] ? dw_resolve_argument(call, 0, DW_ENTRY, &entry) : -ENOENT;
    if (result == 0)
        result = dw_entry_check_free(&entry);
    if (result == 0)
        result = dw_entry_check_unguarded(&act, DW_FILE_SYMLINK, &entry);
    if (result == 0)
        result = begin(&act, DW_FILE_SYMLINK, &entry);
    if (result != 0)
        return result;
    return dw_act_end(&act, DW_COMPLETED, dw_result(symlinkat(text, entry.directory, entry.name)));
}

static int check_removable(const struct dw_target *entry, bool as_directory)
{
    if (entry->fd < 0)
        return -ENOENT;
    if (S_ISDIR(entry->status.st_mode) != as_directory)
        return as_directory ? -ENOTDIR : -EISDIR;
    if (entry->directory < 0)
        return entry->ends_in_parent ? -ENOTEMPTY : -EINVAL;
    return entry->trailing_slash && !as_directory ? -ENOTDIR : 0;
}

int64_t dw_hook_unlink(struct dw_call *call)
{
    int flags = (int)call->args[2];
    if (flags & ~AT_REMOVEDIR)
        return -EINVAL;
    struct dw_act act = { .call = call };
    DW_TARGET(entry);
    int result = dw_resolve_argument(call, 0, DW_ENTRY, &entry);
    if (result == 0)
        result = check_removable(&entry, flags != 0);
    if (result == 0)
        result =
            dw_act_ask(&act, flags ? DW_FILE_REMOVE_DIR : DW_FILE_REMOVE_FILE, &entry.place, 0);
    if (result == 0)
        result = dw_view_holds_mount(call->sandbox->view, entry.path)
                     ? -EBUSY
                     : dw_act_begin(&act, DW_COMPLETED);
    if (result == 0)
        result = dw_result(unlinkat(entry.directory, entry.name, flags));
    return dw_act_end(&act, DW_COMPLETED, result);
}
