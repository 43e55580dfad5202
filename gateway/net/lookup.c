#include "gateway/net/lookup.h"

enum { ADDRESSES_MAX = 8 };

struct dw_lookup {
    uv_getaddrinfo_t request;
    struct dw_task *owner; // NULL once it is abandoned.
    struct addrinfo *results;
    int status;
    bool done;
};

static void on_resolved(uv_getaddrinfo_t *request, int status, struct addrinfo *results)
{
    struct dw_lookup *lookup = request->data;
    lookup->done = true;
    lookup->status = status;
    lookup->results = results;
    if (lookup->owner)
        dw_task_wake(lookup->owner);
    else
        dw_lookup_free(lookup);
}

struct dw_lookup *dw_lookup_start(const char *host, struct dw_task *owner)
{
    struct dw_lookup *lookup = calloc(1, sizeof *lookup);
    if (!lookup)
        return NULL;
    lookup->owner = owner;
    lookup->request.data = lookup;
    struct addrinfo hints = { .ai_socktype = SOCK_STREAM, .ai_flags = AI_ADDRCONFIG };
    if (uv_getaddrinfo(&owner->loop->uv, &lookup->request, on_resolved, host, NULL, &hints) == 0)
        return lookup;
    free(lookup);
    return NULL;
}

static void add_family(const struct dw_lookup *lookup, int family, struct dw_arena *arena,
                       struct dw_strings *addresses)
{
    size_t limit = addresses->count + ADDRESSES_MAX / 2;
    for (const struct addrinfo *at = lookup->results; at && addresses->count < limit;
         at = at->ai_next) {
        char text[INET6_ADDRSTRLEN];
        if (at->ai_family == family && uv_ip_name(at->ai_addr, text, sizeof text) == 0 &&
            !dw_strings_contain(*addresses, text) &&
            !dw_strings_push(arena, addresses, dw_arena_copy(arena, dw_str_of(text))))
            return;
    }
}

bool dw_lookup_finish(const struct dw_lookup *lookup, struct dw_arena *arena,
                      struct dw_strings *addresses, const char **failure)
{
    if (!lookup->done)
        return false;
    // Addresses are tried one at a time, and a broken IPv6 route is the commoner fault.
    add_family(lookup, AF_INET, arena, addresses);
    add_family(lookup, AF_INET6, arena, addresses);
    if (addresses->count == 0)
        *failure = uv_strerror(lookup->status ? lookup->status : UV_EAI_NODATA);
    return true;
}

void dw_lookup_free(struct dw_lookup *lookup)
{
    if (!lookup)
        return;
    if (!lookup->done) {
        lookup->owner = NULL;
        (void)uv_cancel((uv_req_t *)&lookup->request);
        return;
    }
    uv_freeaddrinfo(lookup->results);
    free(lookup);
}
