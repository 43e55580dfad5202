#include "tests/unit/engine/oracle.h"

#include "lang/types/event_schema.h"
#include "tests/unit/unit.h"

struct world {
    const struct oracle *oracle;
    const struct dw_event *request;
    const struct dw_event *events[ORACLE_EVENTS_MAX + 1]; // The visible ones, then the request.
    size_t past_count; // How many of those the past operators see.
    struct dw_value variables[128];
    struct dw_value positions[ORACLE_EVENTS_MAX + 1];
    size_t position_count;
};

static bool holds(struct world *world, const struct dw_cond *cond, size_t at);

static struct dw_value follow(struct dw_value value, struct dw_names path)
{
    for (size_t i = 0; i < path.count; i++)
        value = dw_record_get(value, path.items[i]);
    return value;
}

static struct dw_value from_request(const struct dw_event *request, enum dw_variable root,
                                    struct dw_names path)
{
    return follow(root == DW_VAR_CONTEXT     ? request->context
                  : root == DW_VAR_PRINCIPAL ? request->principal
                                             : request->resource,
                  path);
}

static struct oracle_domain domain_of(const struct world *world, const struct dw_binder *binder)
{
    for (size_t i = 0; i < world->oracle->domain_count; i++) {
        if (dw_str_is(binder->type, world->oracle->domains[i].type))
            return world->oracle->domains[i];
    }
    assert_true(dw_str_is(binder->type, "Timepoint"));
    return (struct oracle_domain){ .values = world->positions, .count = world->position_count };
}

// Each tuple of the `for` variables is tried once, so each that holds counts once.
static int64_t total(struct world *world, const struct dw_term *term, size_t binder, size_t at)
{
    if (binder == term->binder_count) {
        if (!holds(world, term->body, at))
            return 0;
        if (term->kind == DW_TERM_COUNT)
            return 1;
        struct dw_value summed = world->variables[term->binder->slot];
        return summed.kind == DW_LONG ? summed.number : 0;
    }
    int64_t sum = 0;
    struct oracle_domain domain = domain_of(world, &term->binders[binder]);
    for (size_t i = 0; i < domain.count; i++) {
        world->variables[term->binders[binder].slot] = domain.values[i];
        sum += total(world, term, binder + 1, at);
    }
    return sum;
}

// `room` is for the items of a list.
static struct dw_value value_of(struct world *world, const struct dw_term *term, size_t at,
                                struct dw_value *room)
{
    static const struct dw_value none = { 0 };
    switch (term->kind) {
    case DW_TERM_LITERAL:
        return term->value;
    case DW_TERM_VARIABLE:
        return world->variables[term->binder->slot];
    case DW_TERM_PATH:
        return from_request(world->request, term->root, term->path);
    case DW_TERM_COUNT:
    case DW_TERM_SUM:
        return dw_long(total(world, term, 0, at));
    default:
        break;
    }
    assert_true(term->operand_count == 2);
    for (size_t i = 0; i < 2; i++) {
        struct dw_value inner[2];
        room[i] = value_of(world, term->operands[i], at, inner);
        if (room[i].kind == DW_NULL || (term->kind != DW_TERM_LIST && room[i].kind != DW_LONG))
            return none;
    }
    if (term->kind == DW_TERM_LIST)
        return dw_set(room, 2);
    int64_t a = room[0].number, b = room[1].number;
    return dw_long(term->op == DW_ADD ? a + b : term->op == DW_SUB ? a - b : a * b);
}

static bool matches_some(const struct dw_pattern *patterns, size_t count, struct dw_value text)
{
    bool found = false;
    for (size_t i = 0; i < count; i++)
        found |= dw_pattern_matches(&patterns[i], dw_value_str(text));
    return found;
}

static bool argument_matches(struct world *world, const struct dw_argument *argument, size_t at)
{
    struct dw_value logged = follow(world->events[at]->logged, argument->field), room[2];
    if (logged.kind == DW_NULL)
        return false;
    if (!argument->term)
        return logged.kind == DW_STRING &&
               matches_some(argument->like, argument->like_count, logged) &&
               !matches_some(argument->except, argument->except_count, logged);
    return argument->term->kind == DW_TERM_WILDCARD ||
           dw_value_equal(logged, value_of(world, argument->term, at, room));
}

static bool predicate_holds(struct world *world, const struct dw_cond *cond, size_t at)
{
    bool all = dw_uid_equal(&world->events[at]->action, &cond->action) &&
               dw_str_equal(world->events[at]->kind, cond->event_kind);
    for (size_t i = 0; all && i < cond->argument_count; i++)
        all = argument_matches(world, &cond->arguments[i], at);
    return all;
}

static bool comparison_holds(struct world *world, const struct dw_cond *cond, size_t at)
{
    struct dw_value rooms[2][2];
    struct dw_value a = value_of(world, cond->left, at, rooms[0]);
    struct dw_value b = value_of(world, cond->right, at, rooms[1]);
    if (a.kind == DW_NULL || b.kind == DW_NULL)
        return false;
    if (cond->op == DW_EQ || cond->op == DW_NE)
        return dw_value_equal(a, b) == (cond->op == DW_EQ);
    if (a.kind != DW_LONG || b.kind != DW_LONG)
        return false;
    return cond->op == DW_LT   ? a.number < b.number
           : cond->op == DW_LE ? a.number <= b.number
           : cond->op == DW_GT ? a.number > b.number
                               : a.number >= b.number;
}

static bool holds_in_window(struct world *world, const struct dw_cond *cond, size_t earlier,
                            size_t at)
{
    return world->events[at]->time - world->events[earlier]->time <= cond->window &&
           holds(world, cond->operands[cond->operand_count - 1], earlier);
}

// `formerly` is a `since` whose left side always holds.
static bool since_holds(struct world *world, const struct dw_cond *cond, size_t at)
{
    size_t end = at < world->past_count ? at + 1 : world->past_count;
    for (size_t k = 0; k < end; k++) {
        bool all = holds_in_window(world, cond, k, at);
        for (size_t m = k + 1; all && cond->kind == DW_COND_SINCE && m < end; m++)
            all = holds(world, cond->operands[0], m);
        if (all)
            return true;
    }
    return false;
}

static bool exists_holds(struct world *world, const struct dw_cond *cond, size_t at)
{
    struct oracle_domain domain = domain_of(world, cond->binder);
    for (size_t i = 0; i < domain.count; i++) {
        world->variables[cond->binder->slot] = domain.values[i];
        if (holds(world, cond->operands[0], at))
            return true;
    }
    return false;
}

static bool holds(struct world *world, const struct dw_cond *cond, size_t at)
{
    switch (cond->kind) {
    case DW_COND_PREDICATE:
        return predicate_holds(world, cond, at);
    case DW_COND_AND:
        for (size_t i = 0; i < cond->operand_count; i++) {
            if (!holds(world, cond->operands[i], at))
                return false;
        }
        return true;
    case DW_COND_NOT:
        return !holds(world, cond->operands[0], at);
    case DW_COND_PREVIOUS:
        return at > 0 && holds_in_window(world, cond, at - 1, at);
    case DW_COND_FORMERLY:
    case DW_COND_SINCE:
        return since_holds(world, cond, at);
    case DW_COND_EXISTS:
        return exists_holds(world, cond, at);
    case DW_COND_TP:
        return dw_value_equal(world->variables[cond->binder->slot], world->positions[at]);
    default:
        return comparison_holds(world, cond, at);
    }
}

static bool is_visible(const struct dw_event_schema *events, const struct dw_event *event,
                       const struct dw_event *request)
{
    bool all = true;
    for (size_t i = 0; i < events->key_count; i++) {
        const struct dw_pin *pin = &events->key[i];
        all &= dw_value_equal(follow(event->logged, pin->field),
                              from_request(request, pin->root, pin->path));
    }
    return all;
}

bool oracle_holds(const struct oracle *oracle, const struct dw_leaf *leaf,
                  const struct dw_event *const *history, size_t count,
                  const struct dw_event *request, bool again)
{
    struct world world = { .oracle = oracle, .request = request };
    assert_true(count <= ORACLE_EVENTS_MAX && leaf->slot_count <= DW_COUNT(world.variables));
    for (size_t i = 0; i < count; i++) {
        if (is_visible(oracle->policy->events, history[i], request))
            world.events[world.past_count++] = history[i];
    }
    world.position_count = world.past_count + again;
    assert_true(world.position_count > 0);
    world.events[world.position_count - 1] = request;
    for (size_t i = 0; i < world.position_count; i++)
        world.positions[i] = dw_long((int64_t)i);
    return holds(&world, leaf->cond, world.position_count - 1);
}
