// Finds the conditions that keep their value when an admitted flow is decided again.
#include "base/hash.h"
#include "engine/monitor/plan.h"
#include "lang/box/vocabulary.h"

static bool is_network_action(const struct dw_uid *action)
{
    static const char *const names[] = {
#define X(name, spelling) [DW_ACTION_##name] = (spelling),
        DW_BOX_ACTIONS(X)
#undef X
    };
    return dw_str_is(action->type, "Box::Action") &&
           (dw_str_is(action->id, names[DW_ACTION_NET_CONNECT]) ||
            dw_str_is(action->id, names[DW_ACTION_HTTP_REQUEST]) ||
            dw_str_is(action->id, names[DW_ACTION_WEBSOCKET_CONNECT]) ||
            dw_str_is(action->id, names[DW_ACTION_MCP_CALL]));
}

enum { READS_NETWORK = 1, READS_OTHER = 2 };

static unsigned events_read(const struct dw_node *node)
{
    if (node->kind == DW_NODE_PREDICATE)
        return is_network_action(&node->event_type->action) ? READS_NETWORK : READS_OTHER;
    unsigned all = 0;
    for (size_t i = 0; i < node->child_count; i++)
        all |= events_read(node->children[i]);
    return all;
}

static void mark_held(struct dw_node *node)
{
    if (node->unit)
        node->unit->held = true;
    for (size_t i = 0; i < node->child_count; i++)
        mark_held(node->children[i]);
}

static void add_hold(struct dw_arena *arena, const struct dw_formula *formula, struct dw_node *node,
                     struct dw_hold **holds)
{
    struct dw_hold *hold = DW_NEW(arena, struct dw_hold);
    if (!hold)
        return;
    dw_autobuf struct dw_buf signature = { 0 };
    dw_node_sign(&signature, node);
    arena->failed |= signature.failed;
    *hold = (struct dw_hold){ .next = *holds,
                              .formula = formula,
                              .node = node,
                              .signature = dw_hash(dw_buf_str(&signature), 0) };
    *holds = node->hold = hold;
    mark_held(node);
}

// Holds the smallest closed condition around each counter, so that whatever else the leaf asks,
// such as whether a secret was read, stays live. True if a counter below still needs one.
static bool find_holds(struct dw_arena *arena, const struct dw_formula *formula,
                       struct dw_node *node, struct dw_hold **holds)
{
    bool counts = dw_node_is_aggregate(node) || node->kind == DW_NODE_PREVIOUS;
    if (!counts && !node->unit) {
        for (size_t i = 0; i < node->child_count; i++)
            counts |= find_holds(arena, formula, node->children[i], holds);
    }
    if (!counts || node->kind >= DW_NODE_FIELD || !dw_slots_within(node->free, formula->given))
        return counts;
    if (events_read(node) == READS_NETWORK)
        add_hold(arena, formula, node, holds);
    return false;
}

void dw_plan_holds(struct dw_arena *arena, const struct dw_formula *formula, struct dw_hold **holds)
{
    find_holds(arena, formula, formula->root, holds);
}
