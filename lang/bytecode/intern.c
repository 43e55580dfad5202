#include "lang/bytecode/intern.h"

#include "base/hash.h"

struct dw_interned {
    struct dw_str key;
    uint32_t hash, number;
};

static struct dw_interned *slot_for(const struct dw_interner *table, struct dw_str key,
                                    uint32_t hash)
{
    for (size_t i = hash;; i++) {
        struct dw_interned *slot = &table->slots[i & (table->capacity - 1)];
        if (!slot->key.data || (slot->hash == hash && dw_str_equal(slot->key, key)))
            return slot;
    }
}

static bool grow(struct dw_interner *table, struct dw_arena *arena)
{
    struct dw_interner larger = { .capacity = table->capacity ? table->capacity * 4 : 16,
                                  .count = table->count };
    larger.slots = DW_NEW_ARRAY(arena, struct dw_interned, larger.capacity);
    if (!larger.slots)
        return false;
    for (size_t i = 0; i < table->capacity; i++) {
        struct dw_interned old = table->slots[i];
        if (old.key.data)
            *slot_for(&larger, old.key, old.hash) = old;
    }
    *table = larger;
    return true;
}

bool dw_intern(struct dw_interner *table, struct dw_arena *arena, struct dw_str key,
               uint32_t *number)
{
    if (table->count * 4 >= table->capacity * 3 && !grow(table, arena))
        return false;
    uint32_t hash = (uint32_t)dw_hash(key, 0);
    struct dw_interned *slot = slot_for(table, key, hash);
    if (!slot->key.data) {
        const char *copy = dw_arena_copy(arena, key);
        if (!copy)
            return false;
        *slot = (struct dw_interned){ { copy, key.len }, hash, (uint32_t)table->count++ };
    }
    *number = slot->number;
    return true;
}
