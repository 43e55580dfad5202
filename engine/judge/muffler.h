// engine/judge/muffler.h: keeps a burst of denials from flooding the operator's terminal.
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { DW_MUFFLER_LINES = 40 };

// In each period of a few seconds it lets each denial through once, up to a number of lines.
struct dw_muffler {
    int64_t period_end;
    uint64_t shown[DW_MUFFLER_LINES];
    size_t count; // One more than the array holds once the flood has been mentioned.
};

enum dw_muffling { DW_MUFFLER_SHOW, DW_MUFFLER_HIDE, DW_MUFFLER_MENTION_FLOOD };

// `key` is a hash of what makes two denials the same.
enum dw_muffling dw_muffler_offer(struct dw_muffler *muffler, uint64_t key, int64_t tick);
