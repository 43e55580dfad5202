#include "gateway/credentials/scrub.h"

enum { PASSED_EARLY_MAX = 3 };

void dw_scrubber_add(struct dw_scrubber *scrubber, const char *form)
{
    if (!form || !*form || scrubber->count == DW_SCRUB_FORMS_MAX)
        return;
    for (size_t i = 0; i < scrubber->count; i++) {
        if (dw_str_is(scrubber->forms[i], form))
            return;
    }
    scrubber->forms[scrubber->count++] = dw_str_of(form);
}

void dw_scrubber_free(struct dw_scrubber *scrubber)
{
    dw_queue_clear(&scrubber->held);
}

// The first copy at or after `from`: its start, or `text.len`. `next` remembers each form's place,
// so that a text full of one form is not searched for the others again and again.
static size_t find_copy(const struct dw_scrubber *scrubber, struct dw_str text, size_t from,
                        size_t next[DW_SCRUB_FORMS_MAX], size_t *len)
{
    size_t first = text.len;
    *len = 0;
    for (size_t i = 0; i < scrubber->count; i++) {
        struct dw_str form = scrubber->forms[i];
        if (from == 0 || next[i] < from) {
            const char *found = memmem(text.data + from, text.len - from, form.data, form.len);
            next[i] = found ? (size_t)(found - text.data) : text.len;
        }
        if (next[i] < first || (next[i] == first && first < text.len && form.len > *len)) {
            first = next[i];
            *len = form.len;
        }
    }
    return first;
}

// Where the longest end of `text` begins that starts a form without being all of it.
static size_t find_possible_start(const struct dw_scrubber *scrubber, struct dw_str text,
                                  size_t from)
{
    size_t start = text.len;
    for (size_t i = 0; i < scrubber->count; i++) {
        struct dw_str form = scrubber->forms[i];
        size_t at = text.len - from < form.len ? from : text.len - form.len + 1;
        while (at < start && !dw_str_starts(form, (struct dw_str){ text.data + at, text.len - at }))
            at++;
        start = at < start ? at : start;
    }
    return start;
}

static void pass(struct dw_scrubber *scrubber, struct dw_str text, size_t end, struct dw_buf *out)
{
    if (end <= scrubber->passed)
        return;
    dw_buf_add(out, text.data + scrubber->passed, end - scrubber->passed);
    scrubber->passed = end;
}

void dw_scrub(struct dw_scrubber *scrubber, struct dw_queue *in, bool last, struct dw_buf *out)
{
    dw_queue_move(&scrubber->held, in, dw_queue_len(in));
    out->failed |= scrubber->held.buf.failed;
    struct dw_str text = dw_queue_peek(&scrubber->held);
    size_t next[DW_SCRUB_FORMS_MAX] = { 0 }, len;
    size_t undecided = last ? text.len : find_possible_start(scrubber, text, 0);
    for (size_t at = 0; (at = find_copy(scrubber, text, at, next, &len)) < undecided;) {
        pass(scrubber, text, at, out);
        at += len;
        for (; scrubber->masks && scrubber->passed < at; scrubber->passed++)
            dw_buf_add_char(out, '*');
        if (!scrubber->masks) {
            dw_buf_add_text(out, "[REDACTED]");
            scrubber->passed = at;
        }
        if (at > undecided)
            undecided = find_possible_start(scrubber, text, at);
    }
    bool early = scrubber->masks && text.len - undecided <= PASSED_EARLY_MAX;
    pass(scrubber, text, early ? text.len : undecided, out);
    scrubber->passed -= undecided;
    dw_queue_consume(&scrubber->held, undecided);
}

const char *dw_scrub_text(const struct dw_scrubber *scrubber, struct dw_arena *arena,
                          const char *text)
{
    size_t next[DW_SCRUB_FORMS_MAX] = { 0 }, len;
    (void)find_copy(scrubber, dw_str_of(text), 0, next, &len);
    if (len == 0)
        return text;
    struct dw_scrubber whole = { .count = scrubber->count };
    memcpy(whole.forms, scrubber->forms, sizeof whole.forms);
    struct dw_queue in = { 0 };
    dw_autobuf struct dw_buf out = { 0 };
    dw_buf_add_text(&in.buf, text);
    dw_scrub(&whole, &in, true, &out);
    return out.failed || in.buf.failed ? NULL : dw_arena_copy(arena, dw_buf_str(&out));
}
