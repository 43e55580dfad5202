// Appending records, and changing how long they are kept.
#include "engine/store/database.h"

// Bytes that may not be text are blobs, so that a dump of the database keeps them.
static void bind_bytes(sqlite3_stmt *insert, int column, struct dw_str bytes)
{
    bool text = column == DW_COLUMN_action || column == DW_COLUMN_reason;
    if (bytes.len == 0)
        sqlite3_bind_null(insert, column + 1);
    else if (text)
        sqlite3_bind_text64(insert, column + 1, bytes.data, bytes.len, SQLITE_STATIC, SQLITE_UTF8);
    else
        sqlite3_bind_blob64(insert, column + 1, bytes.data, bytes.len, SQLITE_STATIC);
}

bool dw_db_insert(struct dw_store *store, const struct dw_entry *entry, struct dw_store_head *head,
                  struct dw_error *err)
{
#define PARAMETER(field) "?,"
    static const char sql[] = "INSERT INTO records VALUES (" DW_ENTRY_NUMBERS(PARAMETER)
        DW_ENTRY_TEXTS(PARAMETER) "?,?,NULL)";
    if (entry->id != head->id + 1)
        return dw_fail(err, 0, "record %lld cannot follow record %lld", (long long)entry->id,
                       (long long)head->id);
    if (!dw_db_prepare(store, sql, &store->insert, err))
        return false;
    head->id = entry->id;
    head->time = entry->time;
    head->tick = entry->tick;
    dw_entry_chain(entry, head->hash);

#define BIND_NUMBER(field) sqlite3_bind_int64(store->insert, DW_COLUMN_##field + 1, entry->field);
#define BIND_BYTES(field) bind_bytes(store->insert, DW_COLUMN_##field, entry->field);
    DW_ENTRY_NUMBERS(BIND_NUMBER)
    DW_ENTRY_TEXTS(BIND_BYTES)
    BIND_NUMBER(keep_until)
    sqlite3_bind_blob(store->insert, DW_COLUMN_hash + 1, head->hash, DW_HASH_SIZE, SQLITE_STATIC);
    return dw_db_finish(store, store->insert, err);
}

static bool insert_all(struct dw_store *store, const struct dw_entry *entries, size_t count,
                       struct dw_store_head *head, struct dw_error *err)
{
    if (count == 1)
        return dw_db_insert(store, entries, head, err);
    if (!dw_db_run(store, "BEGIN", err))
        return false;
    for (size_t i = 0; i < count; i++) {
        if (!dw_db_insert(store, &entries[i], head, err))
            return dw_db_roll_back(store);
    }
    return dw_db_run(store, "COMMIT", err) || dw_db_roll_back(store);
}

bool dw_store_append(struct dw_store *store, const struct dw_entry *entries, size_t count,
                     struct dw_error *err)
{
    struct dw_store_head head = store->head;
    if (!insert_all(store, entries, count, &head, err))
        return false;
    store->head = head;
    struct dw_error ignored; // The records are in. Without syncs there is just no checkpoint.
    if (store->careless && count > 0)
        store->careless = !dw_db_run(store, "PRAGMA synchronous = NORMAL", &ignored);
    return true;
}

bool dw_store_keep(struct dw_store *store, const struct dw_keep *keeps, size_t count,
                   struct dw_error *err)
{
    if (count == 0)
        return true;
    dw_autostatement sqlite3_stmt *update = NULL;
    if (!dw_db_prepare(store, "UPDATE records SET keep_until = ? WHERE id = ?", &update, err) ||
        !dw_db_run(store, "BEGIN", err))
        return false;
    for (size_t i = 0; i < count; i++) {
        sqlite3_bind_int64(update, 1, keeps[i].until);
        sqlite3_bind_int64(update, 2, keeps[i].id);
        if (!dw_db_finish(store, update, err))
            return dw_db_roll_back(store);
    }
    return dw_db_run(store, "COMMIT", err) || dw_db_roll_back(store);
}

bool dw_store_release(struct dw_store *store, int64_t id, struct dw_error *err)
{
    dw_autostatement sqlite3_stmt *update = NULL;
    if (!dw_db_prepare(store, "UPDATE records SET keep_until = 0 WHERE id < ? AND keep_until > 0",
                       &update, err))
        return false;
    sqlite3_bind_int64(update, 1, id);
    store->kept_through = 0;
    return dw_db_finish(store, update, err);
}
