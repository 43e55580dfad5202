// Named values beside the log. Each is stored before its SHA-256, as SQLite has no checksums.
#include <nettle/sha2.h>

#include "engine/store/codec.h"
#include "engine/store/database.h"

static void digest(struct dw_str bytes, uint8_t hash[DW_HASH_SIZE])
{
    struct sha256_ctx sha;
    sha256_init(&sha);
    sha256_update(&sha, bytes.len, (const uint8_t *)bytes.data);
    sha256_digest(&sha, DW_HASH_SIZE, hash);
}

bool dw_store_put(struct dw_store *store, const char *name, struct dw_value value,
                  struct dw_error *err)
{
    dw_autobuf struct dw_buf bytes = { 0 };
    dw_value_encode(&bytes, value);
    uint8_t hash[DW_HASH_SIZE];
    digest(dw_buf_str(&bytes), hash);
    dw_buf_add(&bytes, hash, sizeof hash);
    if (bytes.failed)
        return dw_fail_memory(err);

    dw_autostatement sqlite3_stmt *put = NULL;
    if (!dw_db_prepare(store, "REPLACE INTO state VALUES (?, ?)", &put, err))
        return false;
    if (sqlite3_bind_text(put, 1, name, -1, SQLITE_STATIC) != SQLITE_OK ||
        sqlite3_bind_blob64(put, 2, bytes.data, bytes.len, SQLITE_STATIC) != SQLITE_OK)
        return dw_db_fail(store, err);
    return dw_db_finish(store, put, err);
}

bool dw_store_get(struct dw_store *store, const char *name, struct dw_arena *arena,
                  struct dw_value *out, struct dw_error *err)
{
    *out = (struct dw_value){ 0 };
    dw_autostatement sqlite3_stmt *row = NULL;
    if (!dw_db_prepare(store, "SELECT value FROM state WHERE name = ?", &row, err))
        return false;
    sqlite3_bind_text(row, 1, name, -1, SQLITE_STATIC);
    int result = sqlite3_step(row);
    if (result != SQLITE_ROW)
        return result == SQLITE_DONE || dw_db_fail(store, err);

    struct dw_str rest = dw_db_bytes(row, 0), bytes;
    if (rest.len < DW_HASH_SIZE || !dw_str_take(&rest, rest.len - DW_HASH_SIZE, &bytes))
        return true;
    uint8_t hash[DW_HASH_SIZE];
    digest(bytes, hash);
    if (memcmp(hash, rest.data, DW_HASH_SIZE) != 0)
        return true;
    bytes.data = dw_arena_copy(arena, bytes);
    if (!bytes.data || !dw_value_decode(arena, bytes, out))
        *out = (struct dw_value){ 0 };
    return !arena->failed || dw_fail_memory(err);
}
