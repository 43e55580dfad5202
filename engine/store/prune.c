// Retention: dropping old records without breaking the chain or a rule's memory.
#include <stdio.h>

#include "base/clock.h"
#include "engine/store/codec.h"
#include "engine/store/database.h"

enum {
    STEP_RECORDS = 4096,
    // Spared by the size limit, or a log that rules have filled would lose each denial at once.
    NEWEST_RECORDS = 256,
};

// One bounded pass over the oldest records.
struct step {
    int64_t tick, oldest_allowed;
    int64_t excess_bytes;
    int64_t last, dropped; // It drops, up to `last`, all that no rule can see.
    int64_t kept_until;
    bool more;
};

// Once over the limit it goes a tenth below, so that a full log does not prune at every write.
static bool measure_excess(struct dw_store *store, int64_t max_bytes, int64_t *excess,
                           struct dw_error *err)
{
    int64_t pages = 0, unused = 0, page_size = 0;
    if (!dw_db_number(store, "PRAGMA page_count", &pages, err) ||
        !dw_db_number(store, "PRAGMA freelist_count", &unused, err) ||
        !dw_db_number(store, "PRAGMA page_size", &page_size, err))
        return false;
    int64_t used = (pages - unused) * page_size, goal = max_bytes - max_bytes / 10;
    store->shrinking = used > (store->shrinking ? goal : max_bytes);
    *excess = store->shrinking ? used - goal : 0;
    return true;
}

static bool choose(struct dw_store *store, struct step *step, struct dw_error *err)
{
    enum { ROW_OVERHEAD = 100 };
    dw_autostatement sqlite3_stmt *row = NULL;
    if (!dw_db_prepare(store,
                       "SELECT id, tick, keep_until, ifnull(length(input), 0) + "
                       "ifnull(length(target), 0) FROM records WHERE id > ? AND id < ? ORDER BY id",
                       &row, err))
        return false;
    sqlite3_bind_int64(row, 1, store->kept_through);
    sqlite3_bind_int64(row, 2, store->head.id);
    for (int seen = 0; seen < STEP_RECORDS; seen++) {
        int result = sqlite3_step(row);
        if (result != SQLITE_ROW)
            return result == SQLITE_DONE || dw_db_fail(store, err);
        int64_t id = sqlite3_column_int64(row, 0);
        bool crowds = step->excess_bytes > 0 && id <= store->head.id - NEWEST_RECORDS;
        if (!crowds && sqlite3_column_int64(row, 1) >= step->oldest_allowed)
            return true;
        step->last = id;
        int64_t keep_until = sqlite3_column_int64(row, 2);
        if (keep_until < step->tick) {
            step->dropped++;
            step->excess_bytes -= ROW_OVERHEAD + sqlite3_column_int64(row, 3);
        } else if (keep_until < step->kept_until) {
            step->kept_until = keep_until;
        }
    }
    step->more = true;
    return true;
}

static bool run_on_range(struct dw_store *store, const char *sql, const struct step *step,
                         struct dw_error *err)
{
    dw_autostatement sqlite3_stmt *statement = NULL;
    if (!dw_db_prepare(store, sql, &statement, err))
        return false;
    sqlite3_bind_int64(statement, 1, store->kept_through);
    sqlite3_bind_int64(statement, 2, step->last);
    sqlite3_bind_int64(statement, 3, step->tick);
    return dw_db_finish(store, statement, err);
}

// The total is in the chain, so that verifying can tell retention's gaps from anyone else's.
static bool append_note(struct dw_store *store, const struct step *step, struct dw_store_head *head,
                        struct dw_error *err)
{
    dw_autoarena struct dw_arena arena = { 0 };
    struct dw_value before;
    if (!dw_store_get(store, "pruned", &arena, &before, err))
        return false;
    struct dw_field total = { DW_STR("total"), dw_long(before.number + step->dropped) };
    dw_autobuf struct dw_buf output = { 0 };
    dw_value_encode(&output, dw_record(&total, 1));
    if (output.failed)
        return dw_fail_memory(err);
    char detail[64];
    snprintf(detail, sizeof detail, "%lld records dropped", (long long)step->dropped);
    struct dw_entry note = {
        .id = head->id + 1,
        .time = dw_clock_wall(),
        .tick = step->tick,
        .count = 1,
        .kind = DW_ENTRY_NOTE,
        .action = DW_STR(DW_NOTE_PRUNED),
        .target = dw_str_of(detail),
        .output = dw_buf_str(&output),
    };
    return dw_store_put(store, "pruned", total.value, err) && dw_db_insert(store, &note, head, err);
}

static bool drop(struct dw_store *store, const struct step *step, struct dw_error *err)
{
#define DOOMED "id > ?1 AND id <= ?2 AND keep_until < ?3"
    static const char link_survivors[] =
        "UPDATE records SET link = (SELECT hash FROM records AS gone WHERE gone.id = records.id - "
        "1)"
        " WHERE id IN (SELECT id + 1 FROM records WHERE " DOOMED ") AND NOT (" DOOMED ")";
    struct dw_store_head head = store->head;
    if (!dw_db_run(store, "BEGIN", err) || !run_on_range(store, link_survivors, step, err) ||
        !run_on_range(store, "DELETE FROM records WHERE " DOOMED, step, err) ||
        !append_note(store, step, &head, err) || !dw_db_run(store, "COMMIT", err))
        return dw_db_roll_back(store);
    store->head = head;
    return true;
}

bool dw_store_prune(struct dw_store *store, struct dw_retention limits, int64_t tick, bool *more,
                    struct dw_error *err)
{
    *more = false;
    if (store->kept_through == 0 || tick > store->kept_until) {
        store->kept_through = 0;
        store->kept_until = INT64_MAX;
    }
    struct step step = {
        .tick = tick,
        .oldest_allowed = tick - limits.max_age,
        .last = store->kept_through,
        .kept_until = store->kept_until,
    };
    if (!measure_excess(store, limits.max_bytes, &step.excess_bytes, err) ||
        !choose(store, &step, err) || (step.dropped > 0 && !drop(store, &step, err)))
        return false;
    store->kept_through = step.last;
    store->kept_until = step.kept_until;
    *more = step.more;
    return true;
}
