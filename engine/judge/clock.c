#include "engine/judge/clock.h"

#include <fcntl.h>

#include "engine/judge/wording.h"

#define TOLERANCE (300 * DW_SECOND)
#define LATEST_TICK (INT64_MAX / 2)

enum { BOOT_ID_SIZE = 36 };

// Empty if the kernel does not tell.
static struct dw_str read_boot_id(char text[BOOT_ID_SIZE])
{
    dw_autoclose int fd = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);
    bool whole = fd >= 0 && read(fd, text, BOOT_ID_SIZE) == BOOT_ID_SIZE;
    return (struct dw_str){ text, whole ? BOOT_ID_SIZE : 0 };
}

static bool tick_by_wall_clock(const struct dw_store_head *head, bool strict, int64_t *tick,
                               struct dw_error *err)
{
    int64_t wall = dw_clock_wall(), elapsed = wall - head->time;
    char now[DW_TIME_TEXT], then[DW_TIME_TEXT];
    if (strict && elapsed < -TOLERANCE)
        return dw_fail(err, 0,
                       "the clock says %s, but this box's history reaches %s, so windows cannot be "
                       "measured: set the clock right, or run `dwbox history reset`",
                       dw_time_text(now, wall, 0), dw_time_text(then, head->time, 0));
    if (elapsed > LATEST_TICK - head->tick)
        return dw_fail(err, 0, "the clock says %s: set it right", dw_time_text(now, wall, 0));
    *tick = head->tick + (elapsed > 0 ? elapsed : 0);
    return true;
}

bool dw_box_clock_start(struct dw_box_clock *clock, struct dw_store *store, bool strict,
                        struct dw_error *err)
{
    dw_autoarena struct dw_arena arena = { 0 };
    struct dw_value stored;
    if (!dw_store_get(store, "clock", &arena, &stored, err))
        return false;
    char text[BOOT_ID_SIZE];
    struct dw_value boot = dw_string(read_boot_id(text));
    const struct dw_store_head *head = dw_store_head(store);
    *clock = (struct dw_box_clock){ dw_record_get(stored, DW_STR("offset")).number, head->tick };
    if (boot.len > 0 && dw_value_equal(boot, dw_record_get(stored, DW_STR("boot"))) &&
        dw_clock_steady() + clock->offset >= head->tick)
        return true;

    int64_t tick = 0;
    if (!tick_by_wall_clock(head, strict, &tick, err))
        return false;
    clock->offset = tick - dw_clock_steady();
    struct dw_field fields[] = {
        { DW_STR("boot"), boot },
        { DW_STR("offset"), dw_long(clock->offset) },
    };
    return dw_store_put(store, "clock", dw_record(fields, DW_COUNT(fields)), err);
}
