// engine/store/database.h: what the store's own files share.
#pragma once

#include <sqlite3.h>

#include "engine/store/store.h"

// The result columns of DW_SELECT_ENTRIES, and the parameters of the insert less one.
enum dw_column {
#define X(field) DW_COLUMN_##field,
    DW_ENTRY_NUMBERS(X) DW_ENTRY_TEXTS(X)
#undef X
        DW_COLUMN_keep_until,
    DW_COLUMN_hash,
    DW_COLUMN_link, // The hash of the record before, once retention has dropped that.
};
#define DW_SELECT_ENTRIES "SELECT * FROM records "

struct dw_store {
    struct dw_arena arena;
    const char *folder, *path, *set_aside;
    int lock_fd;
    sqlite3 *db;
    sqlite3_stmt *insert, *find; // Prepared on first use.
    struct dw_store_head head;
    int64_t synced;
    int wal_pages;
    bool writable;
    bool careless; // SQLite's own syncs are off until the first commit.
    bool sync_failed;
    // Retention has kept everything up to `kept_through`, and must until `kept_until`.
    int64_t kept_through, kept_until;
    bool shrinking;
};

static inline void dw_statement_free(sqlite3_stmt **statement)
{
    sqlite3_finalize(*statement);
}
#define dw_autostatement DW_CLEANUP(dw_statement_free)

// These three fill `err` and return false. The first words SQLite's last error.
bool dw_db_fail(const struct dw_store *store, struct dw_error *err);
bool dw_db_damaged(const struct dw_store *store, struct dw_error *err, const char *format, ...)
    DW_PRINTF(3, 4);
bool dw_db_roll_back(struct dw_store *store);

DW_MUST_CHECK bool dw_db_run(struct dw_store *store, const char *sql, struct dw_error *err);
// Prepares `sql` unless `*statement` is already there.
DW_MUST_CHECK bool dw_db_prepare(struct dw_store *store, const char *sql, sqlite3_stmt **statement,
                                 struct dw_error *err);
// Runs a statement that gives no rows, and resets it.
DW_MUST_CHECK bool dw_db_finish(struct dw_store *store, sqlite3_stmt *statement,
                                struct dw_error *err);
DW_MUST_CHECK bool dw_db_number(struct dw_store *store, const char *sql, int64_t *out,
                                struct dw_error *err);
DW_MUST_CHECK bool dw_db_check(struct dw_store *store, struct dw_error *err);

// It lasts until the statement moves on.
struct dw_str dw_db_bytes(sqlite3_stmt *row, int column);
// False if the column does not hold a hash.
bool dw_db_hash(sqlite3_stmt *row, int column, uint8_t hash[DW_HASH_SIZE]);

// Inserts one record after `*head`, and moves that on.
DW_MUST_CHECK bool dw_db_insert(struct dw_store *store, const struct dw_entry *entry,
                                struct dw_store_head *head, struct dw_error *err);

// lock.c: private/lock admits one writer, and holds the id of the newest synced record. SQLite
// silently drops a log whose tail is damaged or deleted; that id is how the loss is noticed.
DW_MUST_CHECK bool dw_lock_open(struct dw_store *store, struct dw_error *err);
DW_MUST_CHECK bool dw_lock_mark(struct dw_store *store, int64_t synced, struct dw_error *err);
