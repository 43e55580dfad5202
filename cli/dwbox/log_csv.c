// Records as RFC 4180 rows that a spreadsheet shows as text, whatever the box named its files.
#include "base/text.h"
#include "cli/dwbox/log_record.h"
#include "engine/judge/wording.h"

// Some spreadsheets split at a semicolon instead, even inside quotes, so what follows one could
// start a cell too.
static void add_cell(struct dw_buf *out, struct dw_str raw)
{
    dw_autobuf struct dw_buf text = { 0 };
    dw_text_escape(&text, raw);
    out->failed |= text.failed;
    dw_buf_add_text(out, text.len > 0 ? ",\"" : ",");
    bool starts_cell = true;
    for (size_t i = 0; i < text.len; i++) {
        char c = text.data[i];
        if (starts_cell && strchr("=+-@", c))
            dw_buf_add_char(out, '\'');
        starts_cell = c == ';' || (starts_cell && (c == ' ' || c == '"'));
        dw_buf_add_char(out, c);
        if (c == '"')
            dw_buf_add_char(out, c);
    }
    dw_buf_add_text(out, text.len > 0 ? "\"" : "");
}

static void add_value_cell(struct dw_buf *out, struct dw_value value)
{
    dw_autobuf struct dw_buf json = { 0 };
    if (value.kind != DW_NULL)
        dw_log_json_value(&json, value);
    out->failed |= json.failed;
    add_cell(out, dw_buf_str(&json));
}

void dw_log_csv_header(struct dw_buf *out, bool replay)
{
    dw_buf_add_text(out, "id,time,count,pid,enforced,kind,action,target,actor,sandbox,verdict,"
                         "cause,rule,reason,input,output");
    dw_buf_add_text(out, replay ? ",new_verdict,new_rule\r\n" : "\r\n");
}

void dw_log_csv(struct dw_buf *out, const struct dw_log_record *record)
{
    const struct dw_entry *entry = record->entry;
    char time[DW_TIME_TEXT];
    dw_buf_printf(out, "%lld,%s,%lld,%lld,%s", (long long)entry->id,
                  dw_time_text(time, entry->time, 6), (long long)entry->count,
                  (long long)entry->pid, entry->flags & DW_ENTRY_LOG_ONLY ? "false" : "true");
    const struct dw_str cells[] = {
        dw_str_of(dw_entry_kind_name(entry->kind)),
        entry->action,
        entry->target,
        record->actor,
        record->sandbox,
        dw_str_of(dw_verdict_name(entry->cause)),
        dw_str_of(dw_cause_name(entry->cause)),
        entry->rule,
        entry->reason,
    };
    for (size_t i = 0; i < DW_COUNT(cells); i++)
        add_cell(out, cells[i]);
    add_value_cell(out, record->input);
    add_value_cell(out, record->output);
    if (record->new_cause != DW_CAUSE_NONE) {
        add_cell(out, dw_str_of(dw_verdict_name(record->new_cause)));
        add_cell(out, record->new_rule);
    }
    dw_buf_add_text(out, "\r\n");
}
