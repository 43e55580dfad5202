#include "engine/store/database.h"

#include <stdio.h>

bool dw_db_damaged(const struct dw_store *store, struct dw_error *err, const char *format, ...)
{
    char what[512];
    va_list args;
    va_start(args, format);
    vsnprintf(what, sizeof what, format, args);
    va_end(args);
    dw_error_set(err, 0,
                 "the history '%s' is damaged: %s; restore its folder from a copy, or run "
                 "`dwbox history reset` to make the rules forget what happened",
                 store->path, what);
    err->code = DW_STORE_DAMAGED;
    return false;
}

bool dw_store_reject(const struct dw_store *store, int64_t id, struct dw_error *err)
{
    return dw_db_damaged(store, err, "record %lld cannot be read", (long long)id);
}

bool dw_db_fail(const struct dw_store *store, struct dw_error *err)
{
    const char *what = sqlite3_errmsg(store->db);
    switch (sqlite3_errcode(store->db)) {
    case SQLITE_NOMEM:
        return dw_fail_memory(err);
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB:
    case SQLITE_CONSTRAINT:
    case SQLITE_ERROR: // Our statements are fixed, so the tables are not the ones that we made.
        return dw_db_damaged(store, err, "%s", what);
    case SQLITE_FULL:
        return dw_fail(err, 0, "the disk that holds the history '%s' is full: free some space",
                       store->path);
    case SQLITE_IOERR:
        return dw_fail(err, 0, "cannot use the history '%s': %s; check the disk and its free space",
                       store->path, what);
    default:
        return dw_fail(err, 0, "cannot use the history '%s': %s", store->path, what);
    }
}

bool dw_db_roll_back(struct dw_store *store)
{
    if (!sqlite3_get_autocommit(store->db))
        sqlite3_exec(store->db, "ROLLBACK", NULL, NULL, NULL);
    return false;
}

bool dw_db_run(struct dw_store *store, const char *sql, struct dw_error *err)
{
    return sqlite3_exec(store->db, sql, NULL, NULL, NULL) == SQLITE_OK || dw_db_fail(store, err);
}

bool dw_db_prepare(struct dw_store *store, const char *sql, sqlite3_stmt **statement,
                   struct dw_error *err)
{
    return *statement || sqlite3_prepare_v2(store->db, sql, -1, statement, NULL) == SQLITE_OK ||
           dw_db_fail(store, err);
}

bool dw_db_finish(struct dw_store *store, sqlite3_stmt *statement, struct dw_error *err)
{
    bool ok = sqlite3_step(statement) == SQLITE_DONE || dw_db_fail(store, err);
    sqlite3_reset(statement);
    return ok;
}

static bool first_row(struct dw_store *store, const char *sql, sqlite3_stmt **row,
                      struct dw_error *err)
{
    return dw_db_prepare(store, sql, row, err) &&
           (sqlite3_step(*row) == SQLITE_ROW || dw_db_fail(store, err));
}

bool dw_db_number(struct dw_store *store, const char *sql, int64_t *out, struct dw_error *err)
{
    dw_autostatement sqlite3_stmt *row = NULL;
    if (!first_row(store, sql, &row, err))
        return false;
    *out = sqlite3_column_int64(row, 0);
    return true;
}

bool dw_db_check(struct dw_store *store, struct dw_error *err)
{
    dw_autostatement sqlite3_stmt *row = NULL;
    if (!first_row(store, "PRAGMA quick_check(1)", &row, err))
        return false;
    return dw_str_is(dw_db_bytes(row, 0), "ok") ||
           dw_db_damaged(store, err, "its pages are inconsistent");
}

struct dw_str dw_db_bytes(sqlite3_stmt *row, int column)
{
    const char *data = sqlite3_column_blob(row, column);
    return data ? (struct dw_str){ data, (size_t)sqlite3_column_bytes(row, column) } : DW_STR("");
}

bool dw_db_hash(sqlite3_stmt *row, int column, uint8_t hash[DW_HASH_SIZE])
{
    struct dw_str bytes = dw_db_bytes(row, column);
    if (bytes.len != DW_HASH_SIZE)
        return false;
    memcpy(hash, bytes.data, DW_HASH_SIZE);
    return true;
}
