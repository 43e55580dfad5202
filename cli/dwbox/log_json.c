// Records as JSON lines.
#include "cli/dwbox/log_record.h"
#include "engine/judge/json.h"
#include "engine/judge/wording.h"

static void add_time(struct dw_buf *out, int64_t time)
{
    char text[DW_TIME_TEXT];
    dw_buf_printf(out, "\"%s\"", dw_time_text(text, time, 6));
}

static void add_record(struct dw_buf *out, struct dw_value record, bool has_time)
{
    dw_buf_add_char(out, '{');
    for (size_t i = 0; i < record.len; i++) {
        const struct dw_field *field = &record.fields[i];
        dw_buf_add_text(out, i > 0 ? "," : "");
        dw_json_quote(out, field->name);
        dw_buf_add_char(out, ':');
        if (has_time && dw_str_is(field->name, "time"))
            add_time(out, field->value.number);
        else
            dw_log_json_value(out, field->value);
    }
    dw_buf_add_char(out, '}');
}

static void add_set(struct dw_buf *out, struct dw_value set, bool of_events)
{
    dw_buf_add_char(out, '[');
    for (size_t i = 0; i < set.len; i++) {
        dw_buf_add_text(out, i > 0 ? "," : "");
        if (set.items[i].kind == DW_RECORD)
            add_record(out, set.items[i], of_events);
        else
            dw_log_json_value(out, set.items[i]);
    }
    dw_buf_add_char(out, ']');
}

static void add_extension(struct dw_buf *out, struct dw_value value)
{
    dw_autobuf struct dw_buf text = { 0 };
    dw_value_print(&text, value);
    dw_json_quote(out, dw_buf_str(&text));
    out->failed |= text.failed;
}

void dw_log_json_value(struct dw_buf *out, struct dw_value value)
{
    switch (value.kind) {
    case DW_NULL:
        dw_buf_add_text(out, "null");
        break;
    case DW_BOOL:
        dw_buf_add_text(out, value.number ? "true" : "false");
        break;
    case DW_LONG:
        dw_buf_printf(out, "%lld", (long long)value.number);
        break;
    case DW_STRING:
        dw_json_quote(out, dw_value_str(value));
        break;
    case DW_ENTITY: // A box's entities are all enumerations, whose type the field implies.
        dw_json_quote(out, value.uid->id);
        break;
    case DW_SET:
        add_set(out, value, false);
        break;
    case DW_RECORD:
        add_record(out, value, false);
        break;
    default:
        add_extension(out, value);
    }
}

static void add_text_member(struct dw_buf *out, const char *name, struct dw_str text)
{
    dw_buf_printf(out, ",\"%s\":", name);
    if (text.len > 0)
        dw_json_quote(out, text);
    else
        dw_buf_add_text(out, "null");
}

void dw_log_json(struct dw_buf *out, const struct dw_log_record *record)
{
    const struct dw_entry *entry = record->entry;
    dw_buf_printf(out, "{\"id\":%lld,\"time\":", (long long)entry->id);
    add_time(out, entry->time);
    add_text_member(out, "kind", dw_str_of(dw_entry_kind_name(entry->kind)));
    add_text_member(out, "action", entry->action);
    dw_buf_add_text(out, ",\"target\":");
    dw_json_quote(out, entry->target);
    add_text_member(out, "actor", record->actor);
    add_text_member(out, "sandbox", record->sandbox);
    dw_buf_printf(out, ",\"pid\":%lld,\"request\":", (long long)entry->pid);
    if (entry->request)
        dw_buf_printf(out, "\"%016llx\"", (unsigned long long)entry->request);
    else
        dw_buf_add_text(out, "null");
    dw_buf_add_text(out, ",\"input\":");
    dw_log_json_value(out, record->input);
    dw_buf_add_text(out, ",\"output\":");
    dw_log_json_value(out, record->output);
    add_text_member(out, "verdict", dw_str_of(dw_verdict_name(entry->cause)));
    dw_buf_printf(out, ",\"enforced\":%s", entry->flags & DW_ENTRY_LOG_ONLY ? "false" : "true");
    add_text_member(out, "cause", dw_str_of(dw_cause_name(entry->cause)));
    add_text_member(out, "rule", entry->rule);
    add_text_member(out, "reason", entry->reason);
    dw_buf_add_text(out, ",\"because\":");
    add_set(out, record->because, true);
    if (record->new_cause != DW_CAUSE_NONE) {
        add_text_member(out, "new_verdict", dw_str_of(dw_verdict_name(record->new_cause)));
        add_text_member(out, "new_rule", record->new_rule);
    }
    dw_buf_printf(out, ",\"count\":%lld}\n", (long long)entry->count);
}
