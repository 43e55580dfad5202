// Builds nodes, moving filters and `exists` as far into past operators as they can go. What moves
// there is worked out once, when an event is observed, and is no longer a column to search.
#include "engine/monitor/formula.h"

struct dw_node *dw_node_new(struct dw_arena *arena, struct dw_node model)
{
    struct dw_node *node = DW_NEW(arena, struct dw_node);
    if (node)
        *node = model;
    return node;
}

struct dw_node *dw_node_add(struct dw_arena *arena, struct dw_node *node, struct dw_node *child)
{
    struct dw_node **slot =
        node && child ? DW_PUSH(arena, node->children, node->child_count) : NULL;
    if (!slot)
        return NULL;
    *slot = child;
    node->free |= child->free & ~(dw_node_is_binder(node) ? node->binds : 0);
    return node;
}

static bool is_simple_term(const struct dw_node *term)
{
    return term->kind == DW_NODE_CONSTANT || term->kind == DW_NODE_VARIABLE;
}

// It holds or fails whichever event it is asked about.
static bool is_filter(const struct dw_node *node)
{
    if (node->kind == DW_NODE_NOT)
        return is_filter(node->children[0]);
    return node->kind == DW_NODE_COMPARE && is_simple_term(node->children[0]) &&
           is_simple_term(node->children[1]);
}

// A predicate that needs no variable to be bound before it.
static bool can_lead(const struct dw_node *node)
{
    return node->kind == DW_NODE_PREDICATE && !node->has_list;
}

static struct dw_node *with_body(struct dw_node *past, struct dw_node *body)
{
    if (!body)
        return NULL;
    past->children[past->child_count - 1] = body;
    past->free = past->children[0]->free | body->free;
    return past;
}

// Moves `filter` into one of the last few conjuncts, if one is a past operator that binds it all.
static bool absorb(struct dw_arena *arena, struct dw_node *and, struct dw_node *filter)
{
    enum { REACH = 8, LONGEST_BODY = 32 };
    if (!is_filter(filter) || filter->free == 0)
        return false;
    for (size_t i = and->child_count > REACH ? and->child_count - REACH : 0; i < and->child_count;
         i++) {
        struct dw_node *past = and->children[i];
        if (!dw_node_is_past(past) || !dw_slots_within(filter->free, dw_node_body(past)->free) ||
            dw_node_body(past)->child_count > LONGEST_BODY)
            continue;
        struct dw_node *pair[] = { dw_node_body(past), filter };
        return with_body(past, dw_node_and(arena, pair, 2)) != NULL;
    }
    return false;
}

static struct dw_node *append(struct dw_arena *arena, struct dw_node *and, struct dw_node *part,
                              bool leading)
{
    if (!and || !part)
        return NULL;
    if (part->kind == DW_NODE_AND) {
        for (size_t i = 0; i < part->child_count; i++)
            and = append(arena, and, part->children[i], leading);
        return and;
    }
    if (can_lead(part) != leading || absorb(arena, and, part))
        return and;
    return dw_node_add(arena, and, part);
}

// Predicates go first: they are cheap, and they bind what the other conjuncts look up.
struct dw_node *dw_node_and(struct dw_arena *arena, struct dw_node **conjuncts, size_t count)
{
    struct dw_node *and = dw_node_new(arena, (struct dw_node){ .kind = DW_NODE_AND });
    for (size_t i = 0; i < count; i++)
        and = append(arena, and, conjuncts[i], true);
    for (size_t i = 0; i < count; i++)
        and = append(arena, and, conjuncts[i], false);
    return and&&and->child_count == 1 ? and->children[0] : and;
}

// Leaves outside the conjuncts before the first that uses the variables and after the last.
static struct dw_node *narrow(struct dw_arena *arena, dw_slots binds, struct dw_node *and,
                              size_t first, size_t end)
{
    struct dw_node **parts = and->children;
    parts[first] = dw_node_exists(arena, binds, dw_node_and(arena, parts + first, end - first));
    memmove(parts + first + 1, parts + end, (and->child_count - end) * sizeof(*parts));
    return dw_node_and(arena, parts, and->child_count - (end - first - 1));
}

struct dw_node *dw_node_exists(struct dw_arena *arena, dw_slots binds, struct dw_node *body)
{
    if (!body || !(body->free & binds))
        return body;
    if (body->kind == DW_NODE_EXISTS) {
        body->binds |= binds;
        body->free &= ~binds;
        return body;
    }
    if (dw_node_is_past(body) && (body->child_count == 1 || !(body->children[0]->free & binds)))
        return with_body(body, dw_node_exists(arena, binds, dw_node_body(body)));
    if (body->kind == DW_NODE_AND) {
        size_t first = 0, end = body->child_count;
        while (!(body->children[first]->free & binds))
            first++;
        while (!(body->children[end - 1]->free & binds))
            end--;
        if (end - first < body->child_count)
            return narrow(arena, binds, body, first, end);
    }
    struct dw_node model = { .kind = DW_NODE_EXISTS, .binds = binds };
    return dw_node_add(arena, dw_node_new(arena, model), body);
}
