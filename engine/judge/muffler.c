#include "engine/judge/muffler.h"

#include "base/clock.h"

#define PERIOD (10 * DW_SECOND)

enum dw_muffling dw_muffler_offer(struct dw_muffler *muffler, uint64_t key, int64_t tick)
{
    if (tick >= muffler->period_end) {
        muffler->period_end = tick + PERIOD;
        muffler->count = 0;
    }
    if (muffler->count > DW_MUFFLER_LINES)
        return DW_MUFFLER_HIDE;
    for (size_t i = 0; i < muffler->count; i++) {
        if (muffler->shown[i] == key)
            return DW_MUFFLER_HIDE;
    }
    if (muffler->count++ == DW_MUFFLER_LINES)
        return DW_MUFFLER_MENTION_FLOOD;
    muffler->shown[muffler->count - 1] = key;
    return DW_MUFFLER_SHOW;
}
