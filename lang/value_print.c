// Values as Cedar source text.
#include "lang/value.h"

#include <inttypes.h>
#include <time.h>

#include "base/text.h"

// Controls, and the characters that reorder or break a terminal's line.
static bool is_hidden(uint32_t character)
{
    return character < 0x20 || (character >= 0x7f && character < 0xa0) || character == 0x61c ||
           character == 0x200e || character == 0x200f ||
           (character >= 0x2028 && character <= 0x202e) ||
           (character >= 0x2066 && character <= 0x2069);
}

void dw_string_print(struct dw_buf *out, struct dw_str text)
{
    static const char plain[] = "\"\\\n\r\t", escaped[] = "\"\\nrt0";

    dw_buf_add_char(out, '"');
    for (struct dw_str piece; text.len;) {
        uint32_t character = 0;
        size_t size = dw_utf8_decode(text, &character);
        if (!dw_str_take(&text, size ? size : 1, &piece))
            break;
        const char *special = size == 1 ? memchr(plain, piece.data[0], sizeof(plain)) : NULL;
        if (size == 0)
            dw_buf_printf(out, "\\x%02x", (unsigned char)piece.data[0]);
        else if (special)
            dw_buf_printf(out, "\\%c", escaped[special - plain]);
        else if (is_hidden(character))
            dw_buf_printf(out, "\\u{%" PRIx32 "}", character);
        else
            dw_buf_add_str(out, piece);
    }
    dw_buf_add_char(out, '"');
}

void dw_uid_print(struct dw_buf *out, const struct dw_uid *uid)
{
    dw_text_escape(out, uid->type);
    dw_buf_add_text(out, "::");
    dw_string_print(out, uid->id);
}

static uint64_t magnitude(int64_t number)
{
    return number < 0 ? -(uint64_t)number : (uint64_t)number;
}

static void print_decimal(struct dw_buf *out, int64_t number)
{
    uint64_t fraction = magnitude(number) % 10000;
    int places = 4;
    for (; places > 1 && fraction % 10 == 0; places--)
        fraction /= 10;
    dw_buf_printf(out, "%s%" PRIu64 ".%0*" PRIu64, number < 0 ? "-" : "", magnitude(number) / 10000,
                  places, fraction);
}

// Written out in groups, since inet_ntop may end in a dotted quad, which Cedar refuses.
static void print_ipv6(struct dw_buf *out, const uint8_t bytes[16])
{
    size_t gap = 8, gap_len = 1;
    for (size_t i = 0, run = 0; i < 8; i++) {
        run = bytes[2 * i] || bytes[2 * i + 1] ? 0 : run + 1;
        if (run > gap_len) {
            gap = i + 1 - run;
            gap_len = run;
        }
    }
    for (size_t i = 0; i < 8; i++) {
        if (i == gap)
            dw_buf_add_text(out, "::");
        else if (i < gap || i >= gap + gap_len)
            dw_buf_printf(out, "%s%x", i && i != gap + gap_len ? ":" : "",
                          (unsigned)(bytes[2 * i] << 8 | bytes[2 * i + 1]));
    }
}

static void print_ip(struct dw_buf *out, const struct dw_ip *ip)
{
    if (ip->v6)
        print_ipv6(out, ip->bytes);
    else
        dw_buf_printf(out, "%d.%d.%d.%d", ip->bytes[0], ip->bytes[1], ip->bytes[2], ip->bytes[3]);
    if (ip->prefix != (ip->v6 ? 128 : 32))
        dw_buf_printf(out, "/%d", ip->prefix);
}

static bool print_datetime(struct dw_buf *out, int64_t number)
{
    int milliseconds = (int)((number % 1000 + 1000) % 1000);
    time_t seconds = number / 1000 - (number % 1000 < 0);
    struct tm date;
    if (!gmtime_r(&seconds, &date) || date.tm_year < -1900 || date.tm_year > 9999 - 1900)
        return false;
    dw_buf_printf(out, "%04d-%02d-%02dT%02d:%02d:%02d.%03dZ", date.tm_year + 1900, date.tm_mon + 1,
                  date.tm_mday, date.tm_hour, date.tm_min, date.tm_sec, milliseconds);
    return true;
}

bool dw_extension_print(struct dw_buf *out, struct dw_value value)
{
    switch (value.kind) {
    case DW_DECIMAL:
        print_decimal(out, value.number);
        return true;
    case DW_DURATION:
        dw_buf_printf(out, "%" PRId64 "ms", value.number);
        return true;
    case DW_IP:
        print_ip(out, value.ip);
        return true;
    case DW_DATETIME:
        return print_datetime(out, value.number);
    default:
        return false;
    }
}

static void print_members(struct dw_buf *out, struct dw_value value)
{
    for (size_t i = 0; i < value.len; i++) {
        dw_buf_add_text(out, i ? ", " : "");
        if (value.kind == DW_RECORD) {
            dw_string_print(out, value.fields[i].name);
            dw_buf_add_text(out, ": ");
        }
        dw_value_print(out, value.kind == DW_RECORD ? value.fields[i].value : value.items[i]);
    }
}

void dw_value_print(struct dw_buf *out, struct dw_value value)
{
    switch (value.kind) {
    case DW_NULL:
        dw_buf_add_text(out, "null");
        break;
    case DW_BOOL:
        dw_buf_add_text(out, value.number ? "true" : "false");
        break;
    case DW_LONG:
        dw_buf_printf(out, "%" PRId64, value.number);
        break;
    case DW_STRING:
        dw_string_print(out, dw_value_str(value));
        break;
    case DW_ENTITY:
        dw_uid_print(out, value.uid);
        break;
    case DW_SET:
    case DW_RECORD:
        dw_buf_add_char(out, value.kind == DW_SET ? '[' : '{');
        print_members(out, value);
        dw_buf_add_char(out, value.kind == DW_SET ? ']' : '}');
        break;
    default:
        dw_buf_printf(out, "%s(\"", dw_extension_function(value.kind));
        if (!dw_extension_print(out, value))
            dw_buf_printf(out, "1970-01-01\").offset(duration(\"%" PRId64 "ms\"))", value.number);
        else
            dw_buf_add_text(out, "\")");
    }
}
