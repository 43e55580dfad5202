#include "base/text.h"

#include <ctype.h>

enum { LONGEST_WORD = 96 };

size_t dw_utf8_decode(struct dw_str text, uint32_t *code_point)
{
    static const uint32_t smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };
    if (text.len == 0)
        return 0;
    uint32_t lead = (unsigned char)text.data[0];
    if (lead < 0x80) {
        *code_point = lead;
        return 1;
    }
    if (lead < 0xc0 || lead >= 0xf8)
        return 0;
    size_t size = 2 + (size_t)(lead >= 0xe0) + (size_t)(lead >= 0xf0);
    if (size > text.len)
        return 0;
    uint32_t value = lead & (0x7fU >> size);
    for (size_t i = 1; i < size; i++) {
        uint32_t byte = (unsigned char)text.data[i];
        if ((byte & 0xc0) != 0x80)
            return 0;
        value = value << 6 | (byte & 0x3f);
    }
    if (value < smallest[size] || value > 0x10ffff || (value >= 0xd800 && value <= 0xdfff))
        return 0;
    *code_point = value;
    return size;
}

size_t dw_utf8_valid_prefix(struct dw_str text)
{
    size_t at = 0;
    while (at < text.len) {
        uint32_t ignored;
        size_t size = dw_utf8_decode((struct dw_str){ text.data + at, text.len - at }, &ignored);
        if (size == 0)
            break;
        at += size;
    }
    return at;
}

void dw_utf8_encode(struct dw_buf *out, uint32_t code_point)
{
    static const uint32_t lead[] = { 0x00, 0xc0, 0xe0, 0xf0 };
    size_t tail = (size_t)(code_point >= 0x80) + (size_t)(code_point >= 0x800) +
                  (size_t)(code_point >= 0x10000);
    dw_buf_add_char(out, (char)(lead[tail] | code_point >> (6 * tail)));
    while (tail-- > 0)
        dw_buf_add_char(out, (char)(0x80 | (code_point >> (6 * tail) & 0x3f)));
}

static bool steers_display(uint32_t c)
{
    return (c >= 0x80 && c <= 0x9f) || c == 0x61c || c == 0x200e || c == 0x200f ||
           (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
}

void dw_text_escape(struct dw_buf *out, struct dw_str text)
{
    while (text.len > 0) {
        uint32_t c = 0;
        size_t size = dw_utf8_decode(text, &c);
        struct dw_str bytes = text;
        dw_str_take(&text, size ? size : 1, &bytes);
        if (size == 0 || c < 0x20 || c == 0x7f)
            dw_buf_printf(out, "\\x%02x", (unsigned char)bytes.data[0]);
        else if (steers_display(c))
            dw_buf_printf(out, "\\u{%x}", c);
        else
            dw_buf_add_str(out, bytes);
    }
}

static size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

static bool same_letter(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

// Case is free, and swapping two neighbours is one edit.
static size_t edit_distance(struct dw_str a, struct dw_str b)
{
    size_t rows[3][LONGEST_WORD + 1] = { 0 };
    for (size_t j = 0; j <= b.len; j++)
        rows[0][j] = j;
    for (size_t i = 1; i <= a.len; i++) {
        size_t *row = rows[i % 3];
        const size_t *above = rows[(i + 2) % 3];
        const size_t *two_above = rows[(i + 1) % 3];
        row[0] = i;
        for (size_t j = 1; j <= b.len; j++) {
            size_t replace = above[j - 1] + !same_letter(a.data[i - 1], b.data[j - 1]);
            row[j] = smaller(replace, smaller(above[j], row[j - 1]) + 1);
            if (i > 1 && j > 1 && same_letter(a.data[i - 1], b.data[j - 2]) &&
                same_letter(a.data[i - 2], b.data[j - 1]))
                row[j] = smaller(row[j], two_above[j - 2] + 1);
        }
    }
    return rows[a.len % 3][b.len];
}

void dw_nearest_offer(struct dw_nearest *nearest, struct dw_str candidate)
{
    if (nearest->wanted.len > LONGEST_WORD || candidate.len > LONGEST_WORD)
        return;
    size_t distance = edit_distance(nearest->wanted, candidate);
    bool close = distance <= (nearest->wanted.len + 2) / 3;
    if (close && (!nearest->best.data || distance < nearest->distance)) {
        nearest->best = candidate;
        nearest->distance = distance;
    }
}
