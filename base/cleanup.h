// base/cleanup.h: scope-bound ownership. Always initialise a dw_auto* variable.
#pragma once

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#define DW_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define DW_MUST_CHECK __attribute__((warn_unused_result))
#define DW_PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#define DW_CLEANUP(function) __attribute__((cleanup(function)))

static inline void dw_free_pointer(void *pointer_address)
{
    free(*(void **)pointer_address);
}

// Closes `*fd` if it is open and marks it closed. Keeps errno, for error paths.
static inline void dw_close(int *fd)
{
    if (*fd < 0)
        return;
    int saved = errno;
    close(*fd);
    errno = saved;
    *fd = -1;
}

static inline int dw_steal_fd(int *fd)
{
    int stolen = *fd;
    *fd = -1;
    return stolen;
}

static inline void *dw_steal(void *pointer_address)
{
    void *stolen = *(void **)pointer_address;
    *(void **)pointer_address = NULL;
    return stolen;
}

#define dw_autofree DW_CLEANUP(dw_free_pointer)
#define dw_autoclose DW_CLEANUP(dw_close)
