#include "base/path.h"
#include "enforce/view/build.h"

// A link or a rename counts as a read, and the floor is kept by name, so watching reads means
// watching changes too.
enum { READS_AND_CHANGES = DW_HOOK_READS | DW_HOOK_CHANGES };

static const struct {
    unsigned hooks;
    bool only_if_named;
} by_operation[DW_FILE_OPERATION_COUNT] = {
    [DW_FILE_READ_CONTENT] = { READS_AND_CHANGES, false },
    [DW_FILE_ENUMERATE] = { READS_AND_CHANGES, false },
    [DW_FILE_READ_METADATA] = { DW_HOOK_STAT | DW_HOOK_ACCESS | DW_HOOK_CHANGES, true },
    [DW_FILE_READ_LINK] = { DW_HOOK_READ_LINK | DW_HOOK_CHANGES, true },
    [DW_FILE_CHANGE_DIR] = { DW_HOOK_CHANGE_DIR | DW_HOOK_CHANGES, true },
    [DW_FILE_EXEC] = { DW_HOOK_ACCESS | DW_HOOK_CHANGES, true },
    [DW_FILE_WRITE_CONTENT] = { DW_HOOK_CHANGES, false },
    [DW_FILE_CREATE_DIR] = { DW_HOOK_CHANGES, false },
    [DW_FILE_SET_PERMISSIONS] = { DW_HOOK_CHANGES, false },
    [DW_FILE_SYMLINK] = { DW_HOOK_CHANGES, false },
    [DW_FILE_REMOVE_FILE] = { DW_HOOK_CHANGES, false },
    [DW_FILE_REMOVE_DIR] = { DW_HOOK_CHANGES, false },
    [DW_FILE_RENAME] = { DW_HOOK_CHANGES, false },
};

unsigned dw_view_hooks_for_rules(const struct dw_reach *reach)
{
    unsigned hooks = 0;
    for (size_t op = 0; op < DW_FILE_OPERATION_COUNT; op++) {
        struct dw_use use = reach->operations[op];
        if (by_operation[op].only_if_named ? reach->named[op] : use.forbidden || use.observed)
            hooks |= by_operation[op].hooks;
    }
    return hooks;
}

// A cover is not enough for the floor: the kernel drops a mount when the file under it is replaced
// from outside, as editors do when they save.
static unsigned hooks_for_path(const struct dw_view *view, const struct dw_mount *mount,
                               const char *host_path)
{
    unsigned rights = dw_view_rights(view, host_path, NULL);
    if ((rights & DW_FLOOR) || !(rights & DW_MAY_READ))
        return READS_AND_CHANGES;
    if (mount->writable && ((rights & DW_FROZEN) || !(rights & DW_MAY_WRITE)))
        return DW_HOOK_CHANGES;
    return 0;
}

static unsigned hooks_for_mount(const struct dw_view *view, const struct dw_mount *mount)
{
    unsigned hooks = hooks_for_path(view, mount, mount->source);
    for (size_t i = 0; i < view->entry_count; i++) {
        if (dw_path_within(view->entries[i].path, mount->source))
            hooks |= hooks_for_path(view, mount, view->entries[i].path);
    }
    // The directories that lead to an inner mount must keep their names.
    for (const struct dw_mount *inner = mount + 1;
         mount->writable && inner < view->mounts + view->mount_count; inner++) {
        if (dw_path_within(inner->box, mount->box))
            hooks |= DW_HOOK_CHANGES;
    }
    return hooks;
}

unsigned dw_view_needed_hooks(const struct dw_view *view, const struct dw_reach *reach,
                              bool audit_all)
{
    unsigned hooks = dw_view_hooks_for_rules(reach) | (audit_all ? READS_AND_CHANGES : 0);
    for (size_t i = 0; i < view->mount_count; i++) {
        if (view->mounts[i].kind == DW_MOUNT_HOST)
            hooks |= hooks_for_mount(view, &view->mounts[i]);
    }
    return hooks;
}
