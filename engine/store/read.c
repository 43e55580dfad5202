// Reading records, and checking their chain.
#include "engine/store/codec.h"
#include "engine/store/database.h"

static struct dw_entry entry_of(sqlite3_stmt *row)
{
#define NUMBER(field) .field = sqlite3_column_int64(row, DW_COLUMN_##field),
#define BYTES(field) .field = dw_db_bytes(row, DW_COLUMN_##field),
    return (struct dw_entry){ DW_ENTRY_NUMBERS(NUMBER) DW_ENTRY_TEXTS(BYTES) NUMBER(keep_until) };
}

struct chain {
    int64_t id; // The record that `hash` belongs to.
    uint8_t hash[DW_HASH_SIZE];
};

static bool follow(struct dw_store *store, struct chain *chain, sqlite3_stmt *row,
                   const struct dw_entry *entry, struct dw_error *err)
{
    if (entry->id - 1 != chain->id && !dw_db_hash(row, DW_COLUMN_link, chain->hash))
        return dw_db_damaged(store, err, "the record before %lld is missing", (long long)entry->id);
    chain->id = entry->id;
    dw_entry_chain(entry, chain->hash);
    struct dw_str computed = { (const char *)chain->hash, DW_HASH_SIZE };
    return dw_str_equal(computed, dw_db_bytes(row, DW_COLUMN_hash)) ||
           dw_db_damaged(store, err, "record %lld does not match its hash", (long long)entry->id);
}

static bool scan_chain(struct dw_store *store, struct dw_scan *scan, struct chain *chain,
                       struct dw_error *err)
{
    // It starts at `after` itself, for that record's hash.
    const char *sql = scan->newest_first ? DW_SELECT_ENTRIES "WHERE id <= ? ORDER BY id DESC"
                                         : DW_SELECT_ENTRIES "WHERE id >= ? ORDER BY id";
    dw_autostatement sqlite3_stmt *row = NULL;
    if (!dw_db_prepare(store, sql, &row, err))
        return false;
    sqlite3_bind_int64(row, 1, scan->after);
    for (size_t seen = 0; scan->limit == 0 || seen < scan->limit;) {
        int result = sqlite3_step(row);
        if (result != SQLITE_ROW)
            return result == SQLITE_DONE || dw_db_fail(store, err);
        struct dw_entry entry = entry_of(row);
        if (entry.id < 1 || (scan->newest_first ? entry.id > scan->after : entry.id < scan->after))
            return dw_store_reject(store, entry.id, err);
        if (entry.id == scan->after) {
            if (dw_db_hash(row, DW_COLUMN_hash, chain->hash))
                chain->id = entry.id;
            continue;
        }
        if ((scan->verify && !follow(store, chain, row, &entry, err)) ||
            !scan->visit(scan->context, &entry, err))
            return false;
        scan->after = entry.id;
        seen++;
    }
    return true;
}

bool dw_store_scan(struct dw_store *store, struct dw_scan *scan, struct dw_error *err)
{
    struct chain chain = { 0 };
    return scan_chain(store, scan, &chain, err);
}

bool dw_store_find(struct dw_store *store, int64_t id, struct dw_arena *arena, struct dw_entry *out,
                   struct dw_error *err)
{
    *out = (struct dw_entry){ 0 };
    if (!dw_db_prepare(store, DW_SELECT_ENTRIES "WHERE id = ?", &store->find, err))
        return false;
    sqlite3_bind_int64(store->find, 1, id);
    int result = sqlite3_step(store->find);
    bool ok = result == SQLITE_DONE;
    if (result == SQLITE_ROW) {
        *out = entry_of(store->find);
        ok = dw_entry_copy_texts(arena, out) || dw_fail_memory(err);
    } else if (!ok) {
        dw_db_fail(store, err);
    }
    sqlite3_reset(store->find);
    return ok;
}

static bool tally(void *context, const struct dw_entry *entry, struct dw_error *err)
{
    struct dw_store_audit *audit = context;
    audit->records++;
    audit->head =
        (struct dw_store_head){ .id = entry->id, .time = entry->time, .tick = entry->tick };
    if (!dw_entry_is_note(entry, DW_NOTE_PRUNED))
        return true;
    dw_autoarena struct dw_arena arena = { 0 };
    struct dw_value output;
    if (dw_value_decode(&arena, entry->output, &output))
        audit->pruned = dw_record_get(output, DW_STR("total")).number;
    return !arena.failed || dw_fail_memory(err);
}

bool dw_store_verify(struct dw_store *store, struct dw_store_audit *out, struct dw_error *err)
{
    *out = (struct dw_store_audit){ 0 };
    struct dw_scan scan = { .verify = true, .visit = tally, .context = out };
    struct chain chain = { 0 };
    if (!dw_db_check(store, err) || !scan_chain(store, &scan, &chain, err))
        return false;
    memcpy(out->head.hash, chain.hash, DW_HASH_SIZE);
    int64_t missing = out->head.id - out->records;
    return missing == out->pruned ||
           dw_db_damaged(store, err, "%lld records are missing, and retention dropped %lld",
                         (long long)missing, (long long)out->pruned);
}
