// enforce/hooks/hooks.h: every hook, with the arguments that it expects.
#pragma once

#include "enforce/hooks/call.h"

dw_hook_function dw_hook_open;     // directory, path, flags, mode
dw_hook_function dw_hook_open_how; // directory, path, struct open_how, size

dw_hook_function dw_hook_mkdir;   // directory, path, mode
dw_hook_function dw_hook_mknod;   // directory, path, mode
dw_hook_function dw_hook_unlink;  // directory, path, flags
dw_hook_function dw_hook_symlink; // directory, path, text
dw_hook_function dw_hook_link;    // directory, path, new directory, new path, flags
dw_hook_function dw_hook_rename;  // directory, path, new directory, new path, flags

dw_hook_function dw_hook_chmod;       // directory, path, mode
dw_hook_function dw_hook_chown;       // directory, path, user, group, flags
dw_hook_function dw_hook_truncate;    // directory, path, length
dw_hook_function dw_hook_utimens;     // directory, path, struct timespec[2], flags
dw_hook_function dw_hook_utimes;      // directory, path, struct timeval[2]
dw_hook_function dw_hook_utime;       // directory, path, struct utimbuf
dw_hook_function dw_hook_setxattr;    // directory, path, flags, name, value, size, XATTR_* flags
dw_hook_function dw_hook_removexattr; // directory, path, flags, name

dw_hook_function dw_hook_stat;     // directory, path, struct stat, flags
dw_hook_function dw_hook_statx;    // directory, path, flags, mask, struct statx
dw_hook_function dw_hook_access;   // directory, path, mode, flags
dw_hook_function dw_hook_readlink; // directory, path, buffer, size
dw_hook_function dw_hook_chdir;    // directory, path

dw_hook_function dw_hook_exec; // directory, path, arguments, environment, flags

dw_hook_function dw_hook_affinity; // whether it sets one

dw_hook_function dw_hook_connect; // socket, address, length
dw_hook_function dw_hook_bind;    // socket, address, length
