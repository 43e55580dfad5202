// engine/telemetry/telemetry.h: a copy of the log for collectors, in private/telemetry/.
//
// It follows the store from behind, off the path of any decision. It is no part of the history:
// what cannot be written is left out, and denies nothing.
#pragma once

#include "engine/store/journal.h"
#include "engine/telemetry/otlp.h"

enum { DW_TELEMETRY_FILE_BYTES = 16 << 20, DW_TELEMETRY_OLD_FILES = 2 };

struct dw_telemetry {
    const char *box_dir; // Borrowed. NULL turns it off.
    int64_t copied;      // The newest record that it has dealt with.
    struct dw_otlp otlp;
};

// It will copy the records after `head_id`. Nothing is held between calls, so nothing is freed.
void dw_telemetry_start(struct dw_telemetry *telemetry, const char *box_dir, int64_t head_id);

// Copies what the journal has written since the last call. One thread at a time, with no lock held.
void dw_telemetry_catch_up(struct dw_telemetry *telemetry, struct dw_journal *journal);
