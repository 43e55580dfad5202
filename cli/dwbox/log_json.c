// Records as JSON lines. A JSON library would refuse the paths that are not UTF-8.
#include "base/text.h"
#include "cli/dwbox/log_record.h"
#include "engine/judge/wording.h"

static bool is_invisible(uint32_t c)
{
    return c < 0x20 || (c >= 0x7f && c <= 0x9f) || (c >= 0x2028 && c <= 0x202e) ||
           (c >= 0x2066 && c <= 0x2069);
}

// A byte that is not UTF-8 becomes the four characters \xNN, as it does for people.
static void add_string(struct dw_buf *out, struct dw_str text)
{
    dw_buf_add_char(out, '"');
    while (text.len > 0) {
        uint32_t c = 0;
        size_t size = dw_utf8_decode(text, &c);
        struct dw_str bytes = text;
        dw_str_take(&text, size ? size : 1, &bytes);
        if (size == 0)
            dw_buf_printf(out, "\\\\x%02x", (unsigned char)bytes.data[0]);
        else if (is_invisible(c))
            dw_buf_printf(out, "\\u%04x", c);
        else if (c == '"' || c == '\\')
            dw_buf_printf(out, "\\%c", (char)c);
        else
            dw_buf_add_str(out, bytes);
    }
    dw_buf_add_char(out, '"');
}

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
        add_string(out, field->name);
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
    add_string(out, dw_buf_str(&text));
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
        add_string(out, dw_value_str(value));
        break;
    case DW_ENTITY: // A box's entities are all enumerations, whose type the field implies.
        add_string(out, value.uid->id);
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
        add_string(out, text);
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
    add_string(out, entry->target);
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
