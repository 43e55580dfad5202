#include "gateway/aws/chunks.h"

#include "config/egress/names.h"

enum { CHUNK_LINE_MAX = 128, TRAILER_MAX = 8 << 10 };
enum result { TAKEN, INCOMPLETE, MALFORMED };

static const char CHUNK_MARK[] = ";chunk-signature=";
static const char TRAILER_MARK[] = "x-amz-trailer-signature:";

static bool sign_next(struct dw_signer *signer, bool trailer, struct dw_str bytes)
{
    dw_autobuf struct dw_buf string = { 0 };
    dw_buf_printf(&string, "AWS4-HMAC-SHA256-%s\n%s\n%s\n%s\n", trailer ? "TRAILER" : "PAYLOAD",
                  signer->time, signer->scope, signer->signature);
    if (!trailer)
        dw_buf_add_text(&string, DW_SHA256_OF_NOTHING "\n");
    dw_buf_add_sha256(&string, bytes);
    return dw_signer_sign(signer, &string);
}

// Copies `whole` with the newest signature in place of the one at `old`.
static void pass_on(struct dw_aws_chunks *chunks, struct dw_str whole, const char *old,
                    struct dw_buf *out)
{
    size_t before = (size_t)(old - whole.data);
    dw_buf_add(out, whole.data, before);
    dw_buf_add_text(out, chunks->signer->signature);
    dw_buf_add(out, old + DW_SHA256_HEX, whole.len - before - DW_SHA256_HEX);
    dw_queue_consume(&chunks->in, whole.len);
}

// "<hex size>;chunk-signature=<64 digits>\r\n<bytes>\r\n"
static enum result take_chunk(struct dw_aws_chunks *chunks, struct dw_buf *out)
{
    struct dw_str all = dw_queue_peek(&chunks->in), rest = all, line, bytes, end = DW_STR("\r\n");
    if (!memchr(all.data, '\n', all.len < CHUNK_LINE_MAX ? all.len : CHUNK_LINE_MAX))
        return all.len < CHUNK_LINE_MAX ? INCOMPLETE : MALFORMED;
    size_t size = 0, digits = 0;
    if (!dw_str_split(&rest, '\n', &line))
        return MALFORMED;
    for (; digits < line.len && size <= DW_AWS_CHUNK_MAX && dw_hex_value(line.data[digits]) >= 0;
         digits++)
        size = size * 16 + (size_t)dw_hex_value(line.data[digits]);
    size_t signature_at = digits + strlen(CHUNK_MARK);
    if (digits == 0 || size > DW_AWS_CHUNK_MAX || line.len != signature_at + DW_SHA256_HEX + 1 ||
        memcmp(line.data + digits, CHUNK_MARK, strlen(CHUNK_MARK)) != 0 ||
        !dw_str_ends(line, DW_STR("\r")))
        return MALFORMED;
    bool before_trailer = size == 0 && chunks->has_trailer;
    if (!dw_str_take(&rest, size, &bytes) || (!before_trailer && !dw_str_take(&rest, 2, &end)))
        return INCOMPLETE;
    if (!dw_str_is(end, "\r\n") || !sign_next(chunks->signer, false, bytes))
        return MALFORMED;
    if (size == 0)
        chunks->place = before_trailer ? DW_AWS_IN_TRAILER : DW_AWS_AT_END;
    pass_on(chunks, (struct dw_str){ all.data, all.len - rest.len }, line.data + signature_at, out);
    return TAKEN;
}

// Lines of "name:value", then the signature's line. Clients differ in their line ends.
static enum result take_trailer(struct dw_aws_chunks *chunks, bool last, struct dw_buf *out)
{
    struct dw_str all = dw_queue_peek(&chunks->in), rest = all, line;
    if (all.len > TRAILER_MAX)
        return MALFORMED;
    dw_autobuf struct dw_buf fields = { 0 };
    while (last && dw_str_split(&rest, '\n', &line)) {
        line.len -= dw_str_ends(line, DW_STR("\r"));
        if (!dw_str_starts(line, dw_str_of(TRAILER_MARK))) {
            dw_buf_add_str(&fields, line);
            dw_buf_add_text(&fields, line.len ? "\n" : "");
            continue;
        }
        if (line.len != strlen(TRAILER_MARK) + DW_SHA256_HEX || fields.failed ||
            !sign_next(chunks->signer, true, dw_buf_str(&fields)))
            return MALFORMED;
        chunks->place = DW_AWS_AT_END;
        pass_on(chunks, all, line.data + strlen(TRAILER_MARK), out);
        return TAKEN;
    }
    return INCOMPLETE;
}

bool dw_aws_chunks_resign(struct dw_aws_chunks *chunks, bool last, struct dw_buf *out)
{
    enum result result = TAKEN;
    while (result == TAKEN && chunks->place != DW_AWS_AT_END)
        result = chunks->place == DW_AWS_IN_CHUNKS ? take_chunk(chunks, out)
                                                   : take_trailer(chunks, last, out);
    if (chunks->in.buf.failed || result == MALFORMED)
        return false;
    return chunks->place == DW_AWS_AT_END ? dw_queue_len(&chunks->in) == 0 : !last;
}
