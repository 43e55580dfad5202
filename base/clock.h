// base/clock.h: time in nanoseconds.
#pragma once

#include <stdint.h>
#include <time.h>

#define DW_MILLISECOND INT64_C(1000000)
#define DW_SECOND INT64_C(1000000000)

static inline int64_t dw_clock_read(clockid_t clock)
{
    struct timespec now = { 0 };
    clock_gettime(clock, &now);
    return now.tv_sec * DW_SECOND + now.tv_nsec;
}

// Since 1970. It can jump either way.
static inline int64_t dw_clock_wall(void)
{
    return dw_clock_read(CLOCK_REALTIME);
}

// Since boot, suspend included. It never goes back, and all processes of a run agree on it.
static inline int64_t dw_clock_steady(void)
{
    return dw_clock_read(CLOCK_BOOTTIME);
}
