// gateway/credentials/place.h: finding a placeholder in a request, and putting the secret there.
#pragma once

#include "config/egress/plan.h"
#include "gateway/credentials/scrub.h"
#include "gateway/http/message.h"

// The parts of a request that can carry a credential. `query` is NULL if there is no `?`.
struct dw_carrier {
    struct dw_arena *arena; // Its `failed` tells of a lack of memory.
    struct dw_headers *headers;
    const char *query;
};

// Whether `placeholder` stands exactly where the secret would go.
bool dw_place_holds(const struct dw_carrier *carrier, const struct dw_credential *credential,
                    const char *placeholder);
void dw_place_strip(struct dw_carrier *carrier, const struct dw_credential *credential);
// Also gives `scrubber` every form in which the secret is sent.
void dw_place_secret(struct dw_carrier *carrier, const struct dw_credential *credential,
                     const char *secret, struct dw_scrubber *scrubber);

// Gives `scrubber` the forms of `user:password`, which must outlive it. Returns the one in base64.
const char *dw_scrub_basic(struct dw_scrubber *scrubber, struct dw_arena *arena, const char *pair);

// Drops the parameters whose decoded name is `name`.
void dw_query_remove(struct dw_carrier *carrier, const char *name);
