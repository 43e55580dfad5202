// engine/store/store.h: a box's history and audit log, in box_dir/private/history.db.
//
// One process writes, under a lock, while any number read. A write survives the death of the
// process; only dw_store_sync makes it survive that of the machine. Not thread-safe.
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "engine/store/entry.h"
#include "lang/value.h"

enum { DW_STORE_FORMAT = 1 };

// The values of `err->code` that callers tell apart.
enum {
    DW_STORE_ABSENT = ENOENT, // Nothing has run in this box.
    DW_STORE_IN_USE = EBUSY,  // Another process is writing.
    DW_STORE_DAMAGED = EBADMSG,
};

enum dw_store_mode {
    DW_STORE_READ,
    DW_STORE_WRITE,
    DW_STORE_RECOVER, // To write, after setting a damaged database aside.
};

struct dw_store;

struct dw_store *dw_store_open(const char *box_dir, enum dw_store_mode mode, struct dw_error *err);
void dw_store_close(struct dw_store *store);

// The newest record, all zero if there is none. A reader's is that of the moment it opened.
struct dw_store_head {
    int64_t id, time, tick;
    uint8_t hash[DW_HASH_SIZE];
};
const struct dw_store_head *dw_store_head(const struct dw_store *store);

// The newest record that is known to be on the disk.
int64_t dw_store_synced(const struct dw_store *store);
// Where DW_STORE_RECOVER put a damaged database, or NULL.
const char *dw_store_set_aside(const struct dw_store *store);

// Writes all or none. The ids must continue from the head.
DW_MUST_CHECK bool dw_store_append(struct dw_store *store, const struct dw_entry *entries,
                                   size_t count, struct dw_error *err);
// After one failure it always fails, as the kernel may have dropped what it could not write.
DW_MUST_CHECK bool dw_store_sync(struct dw_store *store, struct dw_error *err);

struct dw_scan {
    int64_t after;     // Start after this id. It moves on, so a scan can be continued.
    size_t limit;      // The most records to visit; 0 for all.
    bool newest_first; // `after` is then the id to start below.
    bool verify;       // Fail at a record that breaks the hash chain.
    // The entry lasts for the call. False stops the scan, which fails with the visitor's `err`.
    bool (*visit)(void *context, const struct dw_entry *entry, struct dw_error *err);
    void *context;
};
DW_MUST_CHECK bool dw_store_scan(struct dw_store *store, struct dw_scan *scan,
                                 struct dw_error *err);

// Copies the record into `arena`. `out->id` is 0 if there is none.
DW_MUST_CHECK bool dw_store_find(struct dw_store *store, int64_t id, struct dw_arena *arena,
                                 struct dw_entry *out, struct dw_error *err);

struct dw_store_audit {
    int64_t records, pruned;
    struct dw_store_head head;
};
// Checks the database, the whole chain, and that retention accounts for every missing record.
DW_MUST_CHECK bool dw_store_verify(struct dw_store *store, struct dw_store_audit *out,
                                   struct dw_error *err);

// Named values beside the log. They are all derived, so a damaged one reads as null.
DW_MUST_CHECK bool dw_store_put(struct dw_store *store, const char *name, struct dw_value value,
                                struct dw_error *err);
DW_MUST_CHECK bool dw_store_get(struct dw_store *store, const char *name, struct dw_arena *arena,
                                struct dw_value *out, struct dw_error *err);

struct dw_keep {
    int64_t id, until;
};
// Sets these records' `keep_until`.
DW_MUST_CHECK bool dw_store_keep(struct dw_store *store, const struct dw_keep *keeps, size_t count,
                                 struct dw_error *err);
// Clears the `keep_until` of every record before `id`.
DW_MUST_CHECK bool dw_store_release(struct dw_store *store, int64_t id, struct dw_error *err);

struct dw_retention {
    int64_t max_age; // In ticks.
    int64_t max_bytes;
};
// Drops a bounded number of the oldest records that are past a limit and that no rule can see at
// `tick`, and appends a note of that time which counts them. `*more`: there may be others.
DW_MUST_CHECK bool dw_store_prune(struct dw_store *store, struct dw_retention limits, int64_t tick,
                                  bool *more, struct dw_error *err);

// Whether closing will take the time to move the write-ahead log into the database.
bool dw_store_tidies_on_close(const struct dw_store *store);

// For a record whose values make no sense. Returns false.
bool dw_store_reject(const struct dw_store *store, int64_t id, struct dw_error *err);
