// engine/store/journal.h: the queue in front of the store, and the thread that empties it.
//
// Its owner calls from one thread at a time. The thread writes without the owner's lock, so a slow
// disk holds up only the callers that need a write of their own. Records that cannot be written
// stay queued, in order, and are tried again.
#pragma once

#include "engine/store/store.h"

struct dw_journal;

// Takes `store`, also on failure. `upkeep` runs on the thread, with no lock held, after each write
// of its own, and again for as long as it returns true. The thread starts with the first record.
struct dw_journal *dw_journal_new(struct dw_store *store, bool (*upkeep)(void *context),
                                  void *context, struct dw_error *err);
// Ends the thread, so `upkeep` must be free to finish. The other calls still work.
void dw_journal_stop(struct dw_journal *journal);
// Drops what is still queued.
void dw_journal_free(struct dw_journal *journal);

// The id that the next record gets, unless it is folded.
int64_t dw_journal_next_id(const struct dw_journal *journal);

#define DW_FOLD_FREELY 0
#define DW_FOLD_NEVER INT64_MAX

// Numbers the records, queues copies and returns the first one's id. Repeats of queued records with
// ids above `fold_after` only raise their counts. If they cannot be queued it gives 0, which is a
// fault for good.
int64_t dw_journal_add(struct dw_journal *journal, struct dw_entry *entries, size_t count,
                       int64_t fold_after);
// For a record that was lost before it could be queued.
void dw_journal_break(struct dw_journal *journal, const struct dw_error *cause);

// True while the history is behind what happened, and then `err`, unless NULL, says why.
bool dw_journal_faulty(struct dw_journal *journal, struct dw_error *err);

// Writes the queue and lends the store until dw_journal_release. NULL if it could not write.
struct dw_store *dw_journal_acquire(struct dw_journal *journal, struct dw_error *err);
void dw_journal_release(struct dw_journal *journal);
// Lends the store as it is, with the queue unwritten, so nothing may be appended to it.
struct dw_store *dw_journal_peek(struct dw_journal *journal);
void dw_journal_end_peek(struct dw_journal *journal);

// Writes the queue. False if the journal is faulty afterwards.
DW_MUST_CHECK bool dw_journal_write(struct dw_journal *journal, struct dw_error *err);

// Asks that the records up to `id` be synced soon. dw_journal_settle waits for that.
void dw_journal_owe_sync(struct dw_journal *journal, int64_t id);
int64_t dw_journal_owed(const struct dw_journal *journal);
DW_MUST_CHECK bool dw_journal_settle(struct dw_journal *journal, struct dw_error *err);
