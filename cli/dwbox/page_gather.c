#include <search.h>

#include "cli/dwbox/page.h"
#include "engine/judge/event.h"
#include "engine/judge/wording.h"

struct gatherer {
    struct dw_page *page;
    const struct dw_store *store;
    int64_t since;
    struct dw_arena values;
    struct dw_buf name;
};

static int compare_names(const void *a, const void *b)
{
    return dw_str_compare(((const struct dw_target *)a)->name, ((const struct dw_target *)b)->name);
}

static struct dw_target *target_named(struct dw_arena *arena, struct dw_targets *targets,
                                      struct dw_str name)
{
    struct dw_target *const *known =
        tfind(&(struct dw_target){ .name = name }, &targets->by_name, compare_names);
    if (known)
        return *known;
    struct dw_target *target = DW_NEW(arena, struct dw_target);
    name.data = dw_arena_copy(arena, name);
    struct dw_target **slot = DW_PUSH(arena, targets->items, targets->count);
    if (!target || !name.data || !slot)
        return NULL;
    *slot = target;
    target->name = name;
    return tsearch(target, &targets->by_name, compare_names) ? target : NULL;
}

// A read or a connection counts by its response: the one's request is often not stored, and the
// other has several.
static bool count_target(struct gatherer *gatherer, const struct dw_log_record *record,
                         enum dw_action action)
{
    const struct dw_entry *entry = record->entry;
    bool by_response = action == DW_ACTION_FS_READ || action == DW_ACTION_NET_CONNECT;
    bool happened = entry->cause == DW_CAUSE_PERMITTED || (entry->flags & DW_ENTRY_LOG_ONLY);
    bool used = by_response ? entry->kind == DW_ENTRY_RESPONSE : happened;
    if (!used && !dw_entry_is_denial(entry))
        return true;

    struct dw_page *page = gatherer->page;
    struct dw_str name = entry->target, host = dw_input_text(record->input, "host");
    bool network = dw_action_is_network(action);
    if (network && host.len > 0) {
        dw_buf_clear(&gatherer->name);
        dw_buf_printf(&gatherer->name, "%.*s:%lld", DW_STR_ARGS(host),
                      (long long)dw_record_get(record->input, DW_STR("port")).number);
        name = dw_buf_str(&gatherer->name);
    }
    struct dw_target *target =
        target_named(&page->arena, network ? &page->hosts : &page->files, name);
    if (!target)
        return false;
    target->uses[!by_response] += used ? entry->count : 0;
    target->denials += dw_entry_is_denial(entry) ? entry->count : 0;
    return true;
}

static bool keep(struct gatherer *gatherer, struct dw_records *records, size_t limit,
                 const struct dw_entry *entry, struct dw_error *err)
{
    if (records->count == limit) {
        records->left_out++;
        return true;
    }
    struct dw_arena *arena = &gatherer->page->arena;
    struct dw_entry *copy = DW_NEW(arena, struct dw_entry);
    struct dw_log_record *record = DW_PUSH(arena, records->items, records->count);
    if (!copy || !record)
        return dw_fail_memory(err);
    *copy = *entry;
    if (!dw_entry_copy_texts(arena, copy))
        return dw_fail_memory(err);
    return dw_log_record_read(gatherer->store, copy, arena, record, err);
}

static bool gather(void *context, const struct dw_entry *entry, struct dw_error *err)
{
    struct gatherer *gatherer = context;
    struct dw_page *page = gatherer->page;
    if (entry->time < gatherer->since)
        return true;
    struct dw_log_record record;
    dw_arena_reset(&gatherer->values);
    if (!dw_log_record_read(gatherer->store, entry, &gatherer->values, &record, err))
        return false;
    page->last_time = page->last_time ? page->last_time : entry->time;
    page->first_time = entry->time;
    page->runs += dw_entry_is_note(entry, DW_NOTE_STARTED) ? entry->count : 0;

    struct dw_happening event = { 0 };
    if (entry->kind != DW_ENTRY_NOTE && dw_happening_set_action(&event, entry->action)) {
        if (event.action == DW_ACTION_SHELL_SPAWN && entry->cause == DW_CAUSE_PERMITTED)
            page->programs += entry->count;
        bool has_target =
            dw_action_is_network(event.action) || dw_str_starts(entry->action, DW_STR("fs:"));
        if (has_target && !count_target(gatherer, &record, event.action))
            return dw_fail_memory(err);
    }
    if (dw_log_says_nothing_new(&record))
        return true;
    if (dw_entry_is_denial(entry)) {
        page->denied += entry->count;
        if (!keep(gatherer, &page->denials, DW_PAGE_DENIALS, entry, err))
            return false;
    }
    return keep(gatherer, &page->events, DW_PAGE_EVENTS, entry, err);
}

static int compare_weights(const void *a, const void *b)
{
    const struct dw_target *x = *(struct dw_target *const *)a, *y = *(struct dw_target *const *)b;
    if (x->denials != y->denials)
        return x->denials > y->denials ? -1 : 1;
    int64_t x_uses = x->uses[0] + x->uses[1], y_uses = y->uses[0] + y->uses[1];
    if (x_uses != y_uses)
        return x_uses > y_uses ? -1 : 1;
    return compare_names(x, y);
}

static void sort(struct dw_targets *targets)
{
    if (targets->count > 0)
        qsort(targets->items, targets->count, sizeof *targets->items, compare_weights);
}

bool dw_page_gather(struct dw_page *page, struct dw_store *store, int64_t since,
                    struct dw_error *err)
{
    struct gatherer gatherer = { .page = page, .store = store, .since = since };
    struct dw_scan scan = {
        .after = INT64_MAX,
        .newest_first = true,
        .visit = gather,
        .context = &gatherer,
    };
    bool ok = dw_store_scan(store, &scan, err);
    dw_arena_free(&gatherer.values);
    dw_buf_free(&gatherer.name);
    if (ok) {
        sort(&page->hosts);
        sort(&page->files);
    }
    return ok;
}

static void leave_to_arena(void *target)
{
    (void)target;
}

void dw_page_free(struct dw_page *page)
{
    tdestroy(page->hosts.by_name, leave_to_arena);
    tdestroy(page->files.by_name, leave_to_arena);
    dw_arena_free(&page->arena);
}
