// Files as people save them, turned into the UTF-8 that the lexers read.
#include "base/file.h"
#include "base/text.h"
#include "lang/diag.h"

// A source notes its position at every multiple of this offset.
enum { LANDMARK_BYTES = 1024 };

static const struct dw_span nowhere;

static struct dw_position advance(struct dw_position position, struct dw_str text, size_t from,
                                  size_t to)
{
    // Only the last line has to be read byte by byte, unless a carriage return may end one.
    if (from < to && !memchr(text.data + from, '\r', to - from)) {
        for (const char *end; (end = memchr(text.data + from, '\n', to - from));) {
            position = (struct dw_position){ position.line + 1, 1 };
            from = (size_t)(end - text.data) + 1;
        }
    }
    for (size_t at = from; at < to; at++) {
        char byte = text.data[at];
        if (byte == '\n' || (byte == '\r' && (at + 1 == text.len || text.data[at + 1] != '\n')))
            position = (struct dw_position){ position.line + 1, 1 };
        else
            position.column += (byte & 0xc0) != 0x80;
    }
    return position;
}

struct dw_position dw_source_position(const struct dw_source *source, size_t offset)
{
    if (offset > source->text.len)
        offset = source->text.len;
    if (!source->landmarks)
        return advance((struct dw_position){ 1, 1 }, source->text, 0, offset);
    size_t nearest = offset / LANDMARK_BYTES;
    return advance(source->landmarks[nearest], source->text, nearest * LANDMARK_BYTES, offset);
}

const struct dw_source *dw_source_copy(struct dw_arena *arena, const struct dw_source *source)
{
    size_t count = source->text.len / LANDMARK_BYTES + 1;
    struct dw_source *copy = DW_NEW(arena, struct dw_source);
    struct dw_position *landmarks = DW_NEW_ARRAY(arena, struct dw_position, count);
    const char *name = dw_arena_copy(arena, dw_str_of(source->name));
    const char *text = dw_arena_copy(arena, source->text);
    if (!copy || !landmarks || !name || !text)
        return NULL;

    if (source->landmarks) {
        memcpy(landmarks, source->landmarks, count * sizeof *landmarks);
    } else {
        landmarks[0] = (struct dw_position){ 1, 1 };
        for (size_t i = 1; i < count; i++)
            landmarks[i] = advance(landmarks[i - 1], source->text, (i - 1) * LANDMARK_BYTES,
                                   i * LANDMARK_BYTES);
    }
    *copy = *source;
    copy->name = name;
    copy->text.data = text;
    copy->landmarks = landmarks;
    return copy;
}

// Without a byte order mark, UTF-16 shows in the zero halves of its first ASCII characters.
static bool looks_like_utf16(struct dw_str bytes, bool *big_endian)
{
    const char *at = bytes.data;
    if (dw_str_starts(bytes, DW_STR("\xff\xfe")) || dw_str_starts(bytes, DW_STR("\xfe\xff"))) {
        *big_endian = at[0] == '\xfe';
        return true;
    }
    if (bytes.len < 4 || !at[0] == !at[1] || !at[0] != !at[2] || !at[1] != !at[3])
        return false;
    *big_endian = !at[0];
    return true;
}

static uint32_t utf16_unit(const char *at, bool big_endian)
{
    uint32_t first = (uint8_t)at[0], second = (uint8_t)at[1];
    return big_endian ? first << 8 | second : second << 8 | first;
}

static bool decode_utf16(struct dw_str bytes, bool big_endian, struct dw_buf *out)
{
    struct dw_str pair;
    while (dw_str_take(&bytes, 2, &pair)) {
        uint32_t unit = utf16_unit(pair.data, big_endian);
        if (unit >= 0xd800 && unit <= 0xdfff) {
            if (unit >= 0xdc00 || !dw_str_take(&bytes, 2, &pair))
                return false;
            uint32_t low = utf16_unit(pair.data, big_endian);
            if (low < 0xdc00 || low > 0xdfff)
                return false;
            unit = 0x10000 + ((unit - 0xd800) << 10) + (low - 0xdc00);
        }
        if (unit == 0)
            return false;
        dw_utf8_encode(out, unit);
    }
    return bytes.len == 0;
}

// Most files are all ASCII, which needs no decoding.
static size_t valid_prefix(struct dw_str text)
{
    size_t ascii = 0;
    for (uint64_t bytes; text.len - ascii >= sizeof bytes; ascii += sizeof bytes) {
        memcpy(&bytes, text.data + ascii, sizeof bytes);
        if (bytes & UINT64_C(0x8080808080808080))
            break;
    }
    struct dw_str checked;
    dw_str_take(&text, ascii, &checked);
    return ascii + dw_utf8_valid_prefix(text);
}

static bool check_is_text(const struct dw_source *source, struct dw_diags *diags)
{
    struct dw_str text = source->text;
    size_t valid = valid_prefix(text);
    const char *nul = valid ? memchr(text.data, '\0', valid) : NULL;
    if (!nul && valid == text.len)
        return true;

    uint32_t at = (uint32_t)(nul ? (size_t)(nul - text.data) : valid);
    struct dw_span span = { source, at, at + 1 };
    if (nul)
        dw_diag_error(diags, span, "this is not a text file: it holds a NUL byte");
    else
        dw_diag_error(diags, span, "this file is not UTF-8");
    dw_diag_help(diags, "save it as UTF-8 text");
    return false;
}

static const struct dw_source *too_large(const char *name, struct dw_diags *diags)
{
    dw_diag_error(diags, nowhere, "'%s' is larger than the limit of %d MiB", name,
                  DW_SOURCE_MAX >> 20);
    return NULL;
}

const struct dw_source *dw_source_from_text(struct dw_arena *arena, const char *name,
                                            struct dw_str text, struct dw_diags *diags)
{
    if (text.len > DW_SOURCE_MAX)
        return too_large(name, diags);

    struct dw_source source = { .name = name, .text = text };
    dw_autobuf struct dw_buf decoded = { .limit = DW_SOURCE_MAX };
    bool big_endian = false;
    if (looks_like_utf16(text, &big_endian)) {
        if (!decode_utf16(text, big_endian, &decoded)) {
            dw_diag_error(diags, nowhere, "'%s' is neither UTF-8 nor valid UTF-16", name);
            dw_diag_help(diags, "save it as UTF-8 text");
            return NULL;
        }
        if (decoded.failed)
            return too_large(name, diags);
        source.text = dw_buf_str(&decoded);
        source.saved_as = DW_UTF16;
    }

    struct dw_str mark = DW_STR("\xef\xbb\xbf");
    if (dw_str_starts(source.text, mark) && dw_str_take(&source.text, mark.len, &mark) &&
        source.saved_as == DW_UTF8)
        source.saved_as = DW_UTF8_BOM;
    if (!check_is_text(&source, diags))
        return NULL;

    const struct dw_source *copy = dw_source_copy(arena, &source);
    if (!copy)
        dw_diag_error(diags, nowhere, "read '%s': out of memory", name);
    return copy;
}

const struct dw_source *dw_source_read(struct dw_arena *arena, const char *path,
                                       struct dw_diags *diags)
{
    dw_autobuf struct dw_buf bytes = { 0 };
    struct dw_error err;
    bool is_stdin = strcmp(path, "-") == 0;
    const char *name = is_stdin ? "<stdin>" : path;
    if (is_stdin ? dw_fd_read(STDIN_FILENO, name, DW_SOURCE_MAX, &bytes, &err)
                 : dw_file_read(path, DW_SOURCE_MAX, &bytes, &err))
        return dw_source_from_text(arena, name, dw_buf_str(&bytes), diags);
    dw_diag_error(diags, nowhere, "%s", err.message);
    return NULL;
}

const struct dw_source *dw_source_builtin(const char *name)
{
    const struct dw_source *source;
    for (size_t i = 0; (source = dw_source_builtin_at(i)); i++) {
        if (strcmp(source->name + strlen("stdlib/"), name) == 0)
            return source;
    }
    return NULL;
}
