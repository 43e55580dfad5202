#include "engine/telemetry/otlp.h"

#include <inttypes.h>

#include "engine/judge/event.h"
#include "engine/judge/json.h"
#include "engine/store/codec.h"

#define POLICY "strands.box.policy."
#define CONTROL "strands.box.control."

enum { VALUE_MAX = 4096, SEVERITY_INFO = 9, SEVERITY_WARN = 13 };

static void separate(struct dw_buf *list)
{
    if (list->len > 0)
        dw_buf_add_char(list, ',');
}

static void open_attribute(struct dw_buf *list, const char *key, const char *value_start)
{
    separate(list);
    dw_buf_add_text(list, "{\"key\":\"");
    dw_buf_add_text(list, key);
    dw_buf_add_text(list, "\",\"value\":{");
    dw_buf_add_text(list, value_start);
}

static void add_text(struct dw_buf *list, const char *key, struct dw_str text)
{
    if (text.len == 0)
        return;
    open_attribute(list, key, "\"stringValue\":");
    dw_json_quote(list, (struct dw_str){ text.data, text.len < VALUE_MAX ? text.len : VALUE_MAX });
    dw_buf_add_text(list, "}}");
}

static void add_number(struct dw_buf *list, const char *key, int64_t number)
{
    open_attribute(list, key, "\"intValue\":");
    dw_buf_printf(list, "\"%" PRId64 "\"}}", number);
}

// Only these fields leave the log: no arguments, queries or headers, which may hold secrets.
static void add_input(struct dw_buf *list, const struct dw_entry *entry, struct dw_value input)
{
    static const struct {
        const char *family, *field, *key;
    } known[] = {
        { "fs:", "path", "file.path" },
        { "", "host", "server.address" },
        { "http:", "method", "http.request.method" },
        { "shell:", "program", "process.command" },
        { "shell:", "cwd", "process.working_directory" },
        { "", "actor", "dwbox.actor" },
        { "", "sandbox", "dwbox.sandbox" },
    };
    for (size_t i = 0; i < DW_COUNT(known); i++) {
        if (dw_str_starts(entry->action, dw_str_of(known[i].family)))
            add_text(list, known[i].key, dw_caller_field(entry->action, input, known[i].field));
    }
    if (dw_caller_field(entry->action, input, "host").len > 0)
        add_number(list, "server.port", dw_record_get(input, DW_STR("port")).number);
}

static void describe_decision(struct dw_otlp *otlp, const struct dw_entry *entry,
                              const char *verdict)
{
    struct dw_buf *list = &otlp->attributes;
    struct dw_happening event = { 0 };
    struct dw_str name = entry->action, category = { 0 };
    if (dw_happening_set_action(&event, entry->action))
        name = dw_action_name(event.action);
    dw_str_split(&name, ':', &category);
    add_text(list, POLICY "action", entry->action);
    add_text(list, POLICY "category", category);
    add_text(list, POLICY "resource", entry->target);
    add_text(list, POLICY "verdict", dw_str_of(verdict));
    add_text(list, POLICY "cause", dw_str_of(dw_cause_name(entry->cause)));
    add_text(list, POLICY "rule", entry->rule);
    add_text(list, POLICY "reason", entry->reason);
    if (entry->flags & DW_ENTRY_LOG_ONLY)
        open_attribute(list, POLICY "enforced", "\"boolValue\":false}}");
    open_attribute(list, "strands.box.request.id", "\"stringValue\":");
    dw_buf_printf(list, "\"%016" PRIx64 "\"}}", (uint64_t)entry->request);

    struct dw_value input;
    dw_arena_reset(&otlp->values);
    if (dw_value_decode(&otlp->values, entry->input, &input))
        add_input(list, entry, input);
}

static void open_item(const struct dw_otlp *otlp, struct dw_buf *list, const struct dw_entry *entry)
{
    separate(list);
    dw_buf_printf(list,
                  "{\"traceId\":\"%016" PRIx64 "%016" PRIx64 "\",\"spanId\":\"%016" PRIx64 "\",",
                  otlp->run_id, (uint64_t)entry->tick, (uint64_t)entry->id);
}

static void close_item(const struct dw_otlp *otlp, struct dw_buf *list)
{
    dw_buf_add_text(list, "\"attributes\":[");
    dw_buf_add_str(list, dw_buf_str(&otlp->attributes));
    dw_buf_add_text(list, "]}");
    list->failed |= otlp->attributes.failed;
}

static void add_decision(struct dw_otlp *otlp, const struct dw_entry *entry)
{
    bool denied = dw_entry_is_denial(entry);
    const char *verdict = denied ? "deny" : "permit";
    describe_decision(otlp, entry, verdict);
    open_item(otlp, &otlp->decisions, entry);
    dw_buf_printf(&otlp->decisions,
                  "\"timeUnixNano\":\"%" PRId64 "\",\"eventName\":\"" POLICY "decision\","
                  "\"severityNumber\":%d,\"severityText\":\"%s\",",
                  entry->time, denied ? SEVERITY_WARN : SEVERITY_INFO, verdict);
    close_item(otlp, &otlp->decisions);
    open_item(otlp, &otlp->spans, entry);
    dw_buf_printf(&otlp->spans,
                  "\"name\":\"" POLICY "decision\",\"kind\":1,\"startTimeUnixNano\":\"%" PRId64
                  "\",\"endTimeUnixNano\":\"%" PRId64 "\",",
                  entry->time, entry->time);
    close_item(otlp, &otlp->spans);
}

static void add_note(struct dw_otlp *otlp, const struct dw_entry *entry)
{
    bool refused = dw_str_ends(entry->action, DW_STR("_refused"));
    add_text(&otlp->attributes, CONTROL "operation", entry->action);
    add_text(&otlp->attributes, CONTROL "outcome", dw_str_of(refused ? "refused" : "ok"));
    add_text(&otlp->attributes, CONTROL "detail", entry->target);
    open_item(otlp, &otlp->notes, entry);
    dw_buf_printf(&otlp->notes, "\"timeUnixNano\":\"%" PRId64 "\",\"severityNumber\":%d,",
                  entry->time, refused ? SEVERITY_WARN : SEVERITY_INFO);
    close_item(otlp, &otlp->notes);
}

void dw_otlp_add(struct dw_otlp *otlp, const struct dw_entry *entry)
{
    if (entry->kind != DW_ENTRY_REQUEST && entry->kind != DW_ENTRY_NOTE)
        return;
    dw_buf_clear(&otlp->attributes);
    add_number(&otlp->attributes, "dwbox.record", entry->id);
    add_number(&otlp->attributes, "dwbox.count", entry->count);
    if (entry->kind == DW_ENTRY_NOTE)
        add_note(otlp, entry);
    else
        add_decision(otlp, entry);
}

// `signal` is "Logs" or "Spans".
static void move_line(const struct dw_otlp *otlp, struct dw_buf *out, const char *signal,
                      const char *scope, struct dw_buf *items)
{
#define TEXT(key, value) "{\"key\":\"" key "\",\"value\":{\"stringValue\":\"" value "\"}}"
    if (items->len > 0 && !items->failed) {
        dw_buf_printf(out, "{\"resource%s\":[{\"resource\":{\"attributes\":[", signal);
        dw_buf_add_text(out, TEXT("service.name", "strands-box") ",");
        dw_buf_add_text(out, TEXT("strands.box.source", "box") ",");
        dw_buf_printf(out, TEXT("strands.box.name", "box-%016" PRIx64) ",", otlp->box_id);
        dw_buf_printf(out, TEXT("strands.box.run.id", "%016" PRIx64), otlp->run_id);
        dw_buf_printf(out, "]},\"scope%s\":[{\"scope\":{\"name\":\"strands-box.%s\"},\"%s\":[",
                      signal, scope, items == &otlp->spans ? "spans" : "logRecords");
        dw_buf_add_str(out, dw_buf_str(items));
        dw_buf_add_text(out, "]}]}]}\n");
    }
    dw_buf_clear(items);
}

void dw_otlp_finish(struct dw_otlp *otlp, struct dw_buf *out)
{
    move_line(otlp, out, "Logs", "control", &otlp->notes);
    move_line(otlp, out, "Logs", "policy", &otlp->decisions);
    move_line(otlp, out, "Spans", "policy", &otlp->spans);
}

void dw_otlp_free(struct dw_otlp *otlp)
{
    dw_buf_free(&otlp->decisions);
    dw_buf_free(&otlp->spans);
    dw_buf_free(&otlp->notes);
    dw_buf_free(&otlp->attributes);
    dw_arena_free(&otlp->values);
}
