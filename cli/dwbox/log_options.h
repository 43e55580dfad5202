// cli/dwbox/log_options.h: what `dwbox log` was asked for, and which records that selects.
#pragma once

#include "cli/dwbox/log_record.h"
#include "config/plan.h"

enum dw_log_format { DW_LOG_HUMAN, DW_LOG_JSON, DW_LOG_CSV };

struct dw_log_options {
    struct dw_flags box;
    enum dw_log_format format;
    bool follow, verify;
    const char *replay;
    int64_t last; // -1 for all.
    // Filters. In the texts, `*` matches anything.
    bool denied, filtered;
    const char *kind, *action, *target, *actor, *sandbox, *rule;
    int64_t since, until;
};

// Returns DW_CARRY_ON or the status to exit with.
int dw_log_parse_options(int argc, char **argv, struct dw_log_options *options);

// Reads the value of --since or --until from `optarg`. Returns the same.
int dw_take_moment(int64_t *out);

bool dw_log_selects(const struct dw_log_options *options, const struct dw_log_record *record);

// A whole number from 0 up, with nothing after it.
DW_MUST_CHECK bool dw_parse_count(const char *text, int64_t *out);
