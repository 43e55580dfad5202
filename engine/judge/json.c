#include "engine/judge/json.h"

#include "base/text.h"

static bool is_invisible(uint32_t c)
{
    return c < 0x20 || (c >= 0x7f && c <= 0x9f) || (c >= 0x2028 && c <= 0x202e) ||
           (c >= 0x2066 && c <= 0x2069);
}

static bool is_plain(char c)
{
    return c >= ' ' && c <= '~' && c != '"' && c != '\\';
}

static void add_special(struct dw_buf *out, struct dw_str *text)
{
    uint32_t c = 0;
    size_t size = dw_utf8_decode(*text, &c);
    struct dw_str bytes = *text;
    dw_str_take(text, size ? size : 1, &bytes);
    if (size == 0)
        dw_buf_printf(out, "\\\\x%02x", (unsigned char)bytes.data[0]);
    else if (is_invisible(c))
        dw_buf_printf(out, "\\u%04x", c);
    else if (c == '"' || c == '\\')
        dw_buf_printf(out, "\\%c", (char)c);
    else
        dw_buf_add_str(out, bytes);
}

void dw_json_quote(struct dw_buf *out, struct dw_str text)
{
    dw_buf_add_char(out, '"');
    while (text.len > 0) {
        size_t len = 0;
        while (len < text.len && is_plain(text.data[len]))
            len++;
        struct dw_str plain = text;
        dw_str_take(&text, len, &plain);
        dw_buf_add_str(out, plain);
        if (text.len > 0)
            add_special(out, &text);
    }
    dw_buf_add_char(out, '"');
}
