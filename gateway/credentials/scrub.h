// gateway/credentials/scrub.h: removes literal copies of a secret from a stream, however it is cut.
#pragma once

#include "base/arena.h"
#include "gateway/io/queue.h"

enum { DW_SCRUB_FORMS_MAX = 4 };

// A zeroed scrubber passes everything.
struct dw_scrubber {
    struct dw_str forms[DW_SCRUB_FORMS_MAX]; // Borrowed.
    size_t count;
    // For framed data: a copy becomes asterisks and keeps its length. A frame must not wait for
    // the next, so up to 3 bytes that could start a copy are passed on before that is known.
    bool masks;
    struct dw_queue held; // The end of the input, which could start a copy.
    size_t passed;        // How much of `held` has been passed on already.
};

void dw_scrubber_add(struct dw_scrubber *scrubber, const char *form);
void dw_scrubber_free(struct dw_scrubber *scrubber);

// Empties `in`. After the `last` part nothing is held back.
void dw_scrub(struct dw_scrubber *scrubber, struct dw_queue *in, bool last, struct dw_buf *out);
// `text` itself if it is clean. NULL if memory runs out.
const char *dw_scrub_text(const struct dw_scrubber *scrubber, struct dw_arena *arena,
                          const char *text);
