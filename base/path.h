// base/path.h: lexical work on absolute, canonical paths. Nothing here touches the disk.
#pragma once

#include <stdbool.h>
#include <string.h>

// What follows `directory` in `path`, without its leading slash: "" if they are equal, NULL if
// `path` lies elsewhere.
static inline const char *dw_path_below(const char *path, const char *directory)
{
    size_t len = strcmp(directory, "/") == 0 ? 0 : strlen(directory);
    if (strncmp(path, directory, len) != 0)
        return NULL;
    if (path[len] == '\0')
        return path + len;
    return path[len] == '/' ? path + len + 1 : NULL;
}

static inline bool dw_path_within(const char *path, const char *directory)
{
    return dw_path_below(path, directory) != NULL;
}

static inline const char *dw_path_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}
