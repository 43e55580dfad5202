// lang/box/vocabulary.h: the Box actions and file operations, as C names.
#pragma once

#define DW_BOX_ACTIONS(X)                     \
    X(FS_READ, "fs:read")                     \
    X(FS_WRITE, "fs:write")                   \
    X(FS_DELETE, "fs:delete")                 \
    X(FS_MOVE, "fs:move")                     \
    X(NET_CONNECT, "net:connect")             \
    X(HTTP_REQUEST, "http:request")           \
    X(WEBSOCKET_CONNECT, "websocket:connect") \
    X(SHELL_EXEC, "shell:exec")               \
    X(SHELL_SPAWN, "shell:spawn")             \
    X(MCP_CALL, "mcp:call")

enum dw_action {
#define X(name, ...) DW_ACTION_##name,
    DW_BOX_ACTIONS(X)
#undef X
        DW_ACTION_COUNT
};

// X(constant, action, entity type, entity id)
#define DW_FILE_OPERATIONS(X)                                                \
    X(READ_CONTENT, FS_READ, "Box::FsReadOperation", "read_content")         \
    X(READ_METADATA, FS_READ, "Box::FsReadOperation", "read_metadata")       \
    X(ENUMERATE, FS_READ, "Box::FsReadOperation", "enumerate")               \
    X(READ_LINK, FS_READ, "Box::FsReadOperation", "read_link")               \
    X(CHANGE_DIR, FS_READ, "Box::FsReadOperation", "change_dir")             \
    X(EXEC, FS_READ, "Box::FsReadOperation", "exec")                         \
    X(WRITE_CONTENT, FS_WRITE, "Box::FsWriteOperation", "write_content")     \
    X(CREATE_DIR, FS_WRITE, "Box::FsWriteOperation", "create_dir")           \
    X(SET_PERMISSIONS, FS_WRITE, "Box::FsWriteOperation", "set_permissions") \
    X(SYMLINK, FS_WRITE, "Box::FsWriteOperation", "symlink")                 \
    X(REMOVE_FILE, FS_DELETE, "Box::FsDeleteOperation", "remove_file")       \
    X(REMOVE_DIR, FS_DELETE, "Box::FsDeleteOperation", "remove_dir")         \
    X(RENAME, FS_MOVE, "Box::FsMoveOperation", "rename")

enum dw_file_operation {
#define X(name, ...) DW_FILE_##name,
    DW_FILE_OPERATIONS(X)
#undef X
        DW_FILE_OPERATION_COUNT
};
