// A server's replicas, taken together.
#include "gateway/mcp/broker/session.h"

enum { JOBS_MAX = 8 };

static size_t replica_count(const struct dw_upstream *upstream)
{
    return upstream->replicas ? (size_t)upstream->server->replicas : 0;
}

bool dw_upstream_open(struct dw_upstream *upstream, struct dw_mcp_session *session,
                      struct dw_server *server)
{
    upstream->session = session;
    upstream->server = server;
    upstream->health = DW_HEALTHY;
    upstream->replicas = calloc((size_t)server->replicas, sizeof *upstream->replicas);
    for (size_t i = 0; i < replica_count(upstream); i++)
        upstream->replicas[i].upstream = upstream;
    return upstream->replicas != NULL;
}

void dw_upstream_close(struct dw_upstream *upstream)
{
    for (size_t i = 0; i < DW_LIST_COUNT; i++)
        dw_catalog_free(&upstream->catalogs[i]);
    for (size_t i = 0; i < replica_count(upstream); i++)
        dw_replica_discard(&upstream->replicas[i]);
    dw_child_free(&upstream->probe);
    dw_child_free(&upstream->alert);
    json_decref(upstream->greeting);
    json_decref(upstream->level);
    json_decref(upstream->cache);
    free(upstream->replicas);
}

bool dw_upstream_advance(struct dw_upstream *upstream)
{
    bool moved = false;
    for (size_t i = 0; upstream->wanted && i < replica_count(upstream); i++)
        moved |= dw_replica_advance(&upstream->replicas[i]);
    for (enum dw_list list = 0; list < DW_LIST_COUNT; list++)
        moved |= dw_catalog_advance(upstream, list);
    return (upstream->wanted && dw_health_advance(upstream)) || moved;
}

static bool has_room(const struct dw_replica *replica)
{
    // A request must not queue long after its verdict.
    return replica->child ? dw_queue_has_room(&replica->child->input.queue)
                          : replica->load < JOBS_MAX;
}

static bool is_better(const struct dw_replica *replica, const struct dw_replica *best)
{
    enum dw_health own = dw_replica_health(replica), other = dw_replica_health(best);
    return own < other || (own == other && replica->load < best->load);
}

struct dw_replica *dw_upstream_pick(struct dw_upstream *upstream, bool any)
{
    if (!upstream->wanted)
        dw_task_wake(&upstream->session->task);
    upstream->wanted = true;
    struct dw_replica *best = NULL;
    size_t count = replica_count(upstream);
    for (size_t i = 0; i < count; i++) {
        struct dw_replica *replica = &upstream->replicas[(i + (any ? upstream->turn : 0)) % count];
        if (!dw_replica_is_ready(replica))
            continue;
        if (!any)
            return has_room(replica) ? replica : NULL;
        if (has_room(replica) && (!best || is_better(replica, best)))
            best = replica;
    }
    upstream->turn += best != NULL;
    return best;
}

json_t *dw_upstream_outage(const struct dw_upstream *upstream)
{
    for (size_t i = 0; i < replica_count(upstream); i++) {
        const struct dw_replica *replica = &upstream->replicas[i];
        if (dw_replica_is_ready(replica) ||
            (!replica->retired && replica->failures < DW_FAILURES_TO_GIVE_UP))
            return NULL;
    }
    bool restarts = upstream->server->restart;
    return dw_rpc_error(DW_RPC_UNAVAILABLE, restarts, "server `%s` is down: it %s%s",
                        upstream->server->name, upstream->trouble.message,
                        restarts ? "; it is being restarted" : "");
}

void dw_upstream_notify(struct dw_upstream *upstream, const char *method, json_t *params)
{
    for (size_t i = 0; i < replica_count(upstream); i++) {
        if (dw_replica_is_ready(&upstream->replicas[i]))
            dw_replica_send(&upstream->replicas[i], dw_rpc_request(NULL, method, params));
    }
}

bool dw_upstream_is_running(const struct dw_upstream *upstream)
{
    for (size_t i = 0; i < replica_count(upstream); i++) {
        if (upstream->replicas[i].child)
            return true;
    }
    return upstream->alert != NULL;
}
