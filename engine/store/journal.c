#include "engine/store/journal.h"

#include <pthread.h>
#include <stdatomic.h>

#include "base/clock.h"
#include "engine/store/batch.h"
#include "engine/store/thread.h"

#define WRITE_DELAY (200 * DW_MILLISECOND)

enum {
    FULL_BYTES = 1 << 20,  // The caller writes a queue of this size itself, which slows a flood.
    LIMIT_BYTES = 64 << 20 // The most that is held back while the disk refuses.
};

enum health { SOUND, BEHIND, BROKEN };

struct dw_journal {
    int64_t next_id;
    _Atomic int64_t owed, synced;
    _Atomic enum health health;

    pthread_mutex_t store_lock; // Taken first. Guards `store` and `*outgoing`.
    struct dw_store *store;
    struct dw_batch *outgoing;

    pthread_mutex_t queue_lock; // Guards the rest.
    struct dw_batch *incoming;
    struct dw_error fault;
    pthread_cond_t wake;
    bool has_work, stopping, started;
    pthread_t thread;

    bool (*upkeep)(void *context);
    void *context;
    struct dw_batch batches[2];
};

static void set_health(struct dw_journal *journal, enum health health, const struct dw_error *cause)
{
    pthread_mutex_lock(&journal->queue_lock);
    if (journal->health != BROKEN) {
        if (cause)
            journal->fault = *cause;
        journal->health = health;
    }
    pthread_mutex_unlock(&journal->queue_lock);
}

void dw_journal_break(struct dw_journal *journal, const struct dw_error *cause)
{
    set_health(journal, BROKEN, cause);
}

bool dw_journal_faulty(struct dw_journal *journal, struct dw_error *err)
{
    if (journal->health == SOUND)
        return false;
    if (err) {
        pthread_mutex_lock(&journal->queue_lock);
        *err = journal->fault;
        pthread_mutex_unlock(&journal->queue_lock);
    }
    return true;
}

static bool write_outgoing(struct dw_journal *journal, struct dw_error *err)
{
    struct dw_batch *batch = journal->outgoing;
    if (batch->count > 0 && !dw_store_append(journal->store, batch->entries, batch->count, err)) {
        set_health(journal, BEHIND, err);
        return false;
    }
    dw_batch_clear(batch);
    return true;
}

// These two need `store_lock`.
static bool write_queue(struct dw_journal *journal, struct dw_error *err)
{
    if (!write_outgoing(journal, err))
        return false;
    pthread_mutex_lock(&journal->queue_lock);
    struct dw_batch *empty = journal->outgoing;
    journal->outgoing = journal->incoming;
    journal->incoming = empty;
    pthread_mutex_unlock(&journal->queue_lock);
    if (!write_outgoing(journal, err))
        return false;
    if (journal->health == BEHIND)
        set_health(journal, SOUND, NULL);
    return true;
}

static bool sync_if_owed(struct dw_journal *journal, struct dw_error *err)
{
    if (journal->owed <= journal->synced)
        return true;
    if (!dw_store_sync(journal->store, err)) {
        dw_journal_break(journal, err);
        return false;
    }
    journal->synced = dw_store_synced(journal->store);
    return true;
}

static bool write_and_sync(struct dw_journal *journal, struct dw_error *err)
{
    pthread_mutex_lock(&journal->store_lock);
    bool ok = write_queue(journal, err) && sync_if_owed(journal, err);
    pthread_mutex_unlock(&journal->store_lock);
    return ok;
}

// Waits for work, then a little longer for more to share its commit. False once told to stop.
static bool wait_for_turn(struct dw_journal *journal)
{
    pthread_mutex_lock(&journal->queue_lock);
    while (!journal->has_work && !journal->stopping && journal->health != BEHIND)
        pthread_cond_wait(&journal->wake, &journal->queue_lock);
    int64_t due = dw_clock_read(CLOCK_MONOTONIC) + WRITE_DELAY;
    struct timespec deadline = { due / DW_SECOND, due % DW_SECOND };
    int waited = 0;
    while (!journal->stopping && waited == 0)
        waited = pthread_cond_clockwait(&journal->wake, &journal->queue_lock, CLOCK_MONOTONIC,
                                        &deadline);
    journal->has_work = false;
    bool stopping = journal->stopping;
    pthread_mutex_unlock(&journal->queue_lock);
    return !stopping;
}

static void *write_in_background(void *context)
{
    // Upkeep shares the owner's lock, which is not fair: pause so that waiting callers get it.
    static const struct timespec pause = { .tv_nsec = DW_MILLISECOND };
    enum { UPKEEP_STEPS = 32 };
    struct dw_journal *journal = context;
    while (wait_for_turn(journal)) {
        struct dw_error err; // The journal keeps it as its fault.
        if (!write_and_sync(journal, &err))
            continue;
        for (int i = 0; i < UPKEEP_STEPS && journal->upkeep(journal->context); i++)
            nanosleep(&pause, NULL);
    }
    return NULL;
}

// Needs `queue_lock`. False if there is no thread to do the work.
static bool announce_work(struct dw_journal *journal)
{
    if (journal->stopping)
        return true;
    if (!journal->started)
        journal->started = dw_thread_start(&journal->thread, write_in_background, journal) == 0;
    if (!journal->has_work)
        pthread_cond_signal(&journal->wake);
    journal->has_work = true;
    return journal->started;
}

int64_t dw_journal_add(struct dw_journal *journal, struct dw_entry *entries, size_t count,
                       int64_t fold_after)
{
    for (size_t i = 0; i < count; i++) {
        entries[i].id = journal->next_id + (int64_t)i;
        entries[i].count = 1;
    }
    pthread_mutex_lock(&journal->queue_lock);
    struct dw_batch *batch = journal->incoming;
    size_t bytes = dw_batch_bytes(batch);
    int64_t id = bytes < LIMIT_BYTES ? dw_batch_add(batch, entries, count, fold_after) : 0;
    if (id == journal->next_id)
        journal->next_id += (int64_t)count;
    bool can_wait = announce_work(journal) && bytes < FULL_BYTES;
    pthread_mutex_unlock(&journal->queue_lock);

    struct dw_error err;
    if (id == 0) {
        if (!dw_journal_faulty(journal, &err))
            dw_fail_memory(&err);
        dw_error_wrap(&err, "events were lost, so the box must be started again");
        dw_journal_break(journal, &err);
    } else if (!can_wait && journal->health == SOUND) {
        (void)!dw_journal_write(journal, &err); // The journal keeps it as its fault.
    }
    return id;
}

struct dw_store *dw_journal_acquire(struct dw_journal *journal, struct dw_error *err)
{
    pthread_mutex_lock(&journal->store_lock);
    if (write_queue(journal, err))
        return journal->store;
    pthread_mutex_unlock(&journal->store_lock);
    return NULL;
}

void dw_journal_release(struct dw_journal *journal)
{
    journal->next_id = dw_store_head(journal->store)->id + 1;
    pthread_mutex_unlock(&journal->store_lock);
}

struct dw_store *dw_journal_peek(struct dw_journal *journal)
{
    pthread_mutex_lock(&journal->store_lock);
    return journal->store;
}

void dw_journal_end_peek(struct dw_journal *journal)
{
    pthread_mutex_unlock(&journal->store_lock);
}

bool dw_journal_write(struct dw_journal *journal, struct dw_error *err)
{
    if (!dw_journal_acquire(journal, err))
        return false;
    dw_journal_release(journal);
    return !dw_journal_faulty(journal, err);
}

void dw_journal_owe_sync(struct dw_journal *journal, int64_t id)
{
    if (id > journal->owed)
        journal->owed = id;
}

int64_t dw_journal_owed(const struct dw_journal *journal)
{
    return journal->owed;
}

bool dw_journal_settle(struct dw_journal *journal, struct dw_error *err)
{
    return journal->owed <= journal->synced || write_and_sync(journal, err);
}

int64_t dw_journal_next_id(const struct dw_journal *journal)
{
    return journal->next_id;
}

struct dw_journal *dw_journal_new(struct dw_store *store, bool (*upkeep)(void *context),
                                  void *context, struct dw_error *err)
{
    struct dw_journal *journal = malloc(sizeof *journal);
    if (!journal) {
        dw_store_close(store);
        dw_fail_memory(err);
        return NULL;
    }
    *journal = (struct dw_journal){
        .next_id = dw_store_head(store)->id + 1,
        .synced = dw_store_synced(store),
        .store_lock = PTHREAD_MUTEX_INITIALIZER,
        .store = store,
        .outgoing = &journal->batches[0],
        .queue_lock = PTHREAD_MUTEX_INITIALIZER,
        .incoming = &journal->batches[1],
        .wake = PTHREAD_COND_INITIALIZER,
        .upkeep = upkeep,
        .context = context,
    };
    return journal;
}

void dw_journal_stop(struct dw_journal *journal)
{
    pthread_mutex_lock(&journal->queue_lock);
    bool running = journal->started && !journal->stopping;
    journal->stopping = true;
    pthread_cond_signal(&journal->wake);
    pthread_mutex_unlock(&journal->queue_lock);
    if (running)
        pthread_join(journal->thread, NULL);
}

void dw_journal_free(struct dw_journal *journal)
{
    if (!journal)
        return;
    dw_journal_stop(journal);
    dw_store_close(journal->store);
    dw_batch_free(journal->incoming);
    dw_batch_free(journal->outgoing);
    free(journal);
}
