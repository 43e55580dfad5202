// Translates a leaf's syntax tree.
#include "engine/monitor/formula.h"

#include "lang/bytecode/packed.h"
#include "lang/types/event_schema.h"

struct builder {
    const struct dw_formula_context *context;
    struct dw_arena *arena;
    struct dw_formula *formula;
    unsigned *slots; // By the slot of the syntax tree.
    unsigned slot_count;
    dw_slots used;
    size_t past_depth;
};

static unsigned new_slot(struct builder *builder)
{
    return builder->slot_count++ % DW_SLOTS_MAX;
}

static dw_slots bind(struct builder *builder, const struct dw_binder *binders, size_t count)
{
    dw_slots bound = 0;
    for (size_t i = 0; i < count; i++)
        bound |= dw_slot(builder->slots[binders[i].slot] = new_slot(builder));
    return bound;
}

static struct dw_node *use_slot(struct builder *builder, enum dw_node_kind kind, unsigned slot)
{
    builder->formula->reused |= builder->used & dw_slot(slot);
    builder->used |= dw_slot(slot);
    return dw_node_new(builder->arena,
                       (struct dw_node){ .kind = kind, .slot = slot, .free = dw_slot(slot) });
}

static struct dw_node *build_parameter(struct builder *builder, const struct dw_term *term)
{
    struct dw_formula *formula = builder->formula;
    uint32_t path =
        dw_paths_add(builder->context->paths, builder->context->arena, term->root, term->path);
    for (size_t i = 0; i < formula->parameter_count && i <= DW_SLOTS_MAX; i++) {
        if (formula->parameters[i].path == path)
            return use_slot(builder, DW_NODE_VARIABLE, formula->parameters[i].slot);
    }
    struct dw_parameter *parameter =
        DW_PUSH(builder->context->arena, formula->parameters, formula->parameter_count);
    if (!parameter)
        return NULL;
    *parameter = (struct dw_parameter){ path, new_slot(builder) };
    formula->given |= dw_slot(parameter->slot);
    return use_slot(builder, DW_NODE_VARIABLE, parameter->slot);
}

static struct dw_node *build_constant(struct dw_arena *arena, struct dw_value value)
{
    return dw_node_new(arena, (struct dw_node){ .kind = DW_NODE_CONSTANT, .value = value });
}

static struct dw_node *fold_list(struct dw_arena *arena, struct dw_node *list)
{
    for (size_t i = 0; i < list->child_count; i++) {
        if (list->children[i]->kind != DW_NODE_CONSTANT)
            return list;
    }
    struct dw_value *items = DW_NEW_ARRAY(arena, struct dw_value, list->child_count);
    if (!items)
        return NULL;
    for (size_t i = 0; i < list->child_count; i++)
        items[i] = list->children[i]->value;
    return build_constant(arena, dw_set(items, list->child_count));
}

static struct dw_node *build_cond(struct builder *builder, const struct dw_cond *cond);

static struct dw_node *build_aggregate(struct builder *builder, const struct dw_term *term)
{
    struct dw_node model = { .kind = term->kind == DW_TERM_SUM ? DW_NODE_SUM : DW_NODE_COUNT,
                             .binds = bind(builder, term->binders, term->binder_count) };
    if (term->kind == DW_TERM_SUM) {
        model.slot = builder->slots[term->binder->slot];
        builder->used |= dw_slot(model.slot);
    }
    return dw_node_add(builder->arena, dw_node_new(builder->arena, model),
                       build_cond(builder, term->body));
}

static struct dw_node *build_term(struct builder *builder, const struct dw_term *term)
{
    struct dw_arena *arena = builder->arena;
    struct dw_node model = { .kind = DW_NODE_LIST };
    switch (term->kind) {
    case DW_TERM_LITERAL:
        return build_constant(arena, term->value);
    case DW_TERM_VARIABLE:
        return use_slot(builder, DW_NODE_VARIABLE, builder->slots[term->binder->slot]);
    case DW_TERM_WILDCARD:
        return dw_node_new(arena, (struct dw_node){ .kind = DW_NODE_WILDCARD });
    case DW_TERM_PATH:
        return build_parameter(builder, term);
    case DW_TERM_COUNT:
    case DW_TERM_SUM:
        return build_aggregate(builder, term);
    case DW_TERM_ARITHMETIC:
        model = (struct dw_node){ .kind = DW_NODE_ARITHMETIC, .op = term->op };
        break;
    case DW_TERM_LIST:
        break;
    default:
        return NULL;
    }
    struct dw_node *node = dw_node_new(arena, model);
    for (size_t i = 0; i < term->operand_count; i++)
        node = dw_node_add(arena, node, build_term(builder, term->operands[i]));
    return node && node->kind == DW_NODE_LIST ? fold_list(arena, node) : node;
}

// Every past event that a decision sees has the request's partition key, so its pins say nothing.
static bool pins_partition(struct builder *builder, const struct dw_argument *argument,
                           uint32_t path)
{
    const struct dw_event_schema *events = builder->context->events;
    if (!argument->pinned || builder->past_depth == 0 || !events)
        return false;
    for (size_t i = 0; i < events->key_count; i++) {
        if (path == dw_paths_add(builder->context->paths, builder->context->arena, DW_ROOT_LOGGED,
                                 events->key[i].field))
            return true;
    }
    return false;
}

static struct dw_node *build_predicate(struct builder *builder, const struct dw_cond *cond)
{
    struct dw_arena *arena = builder->arena;
    struct dw_event_type *type = dw_paths_add_type(builder->context->paths, builder->context->arena,
                                                   &cond->action, cond->event_kind);
    struct dw_node *node =
        dw_node_new(arena, (struct dw_node){ .kind = DW_NODE_PREDICATE, .event_type = type });
    for (size_t i = 0; i < cond->argument_count; i++) {
        const struct dw_argument *argument = &cond->arguments[i];
        uint32_t path = dw_paths_add(builder->context->paths, builder->context->arena,
                                     DW_ROOT_LOGGED, argument->field);
        if (pins_partition(builder, argument, path))
            continue;
        struct dw_node *field = dw_node_new(
            arena, (struct dw_node){ .kind = DW_NODE_FIELD, .argument = argument, .path = path });
        if (argument->term)
            field = dw_node_add(arena, field, build_term(builder, argument->term));
        node = dw_node_add(arena, node, field);
        if (node && field->free && field->children[0]->kind != DW_NODE_VARIABLE)
            node->has_list = true;
    }
    return node;
}

static struct dw_node *build_and(struct builder *builder, const struct dw_cond *cond)
{
    struct dw_node **parts = DW_NEW_ARRAY(builder->arena, struct dw_node *, cond->operand_count);
    for (size_t i = 0; parts && i < cond->operand_count; i++)
        parts[i] = build_cond(builder, cond->operands[i]);
    return parts ? dw_node_and(builder->arena, parts, cond->operand_count) : NULL;
}

static struct dw_node *build_past(struct builder *builder, const struct dw_cond *cond,
                                  enum dw_node_kind kind)
{
    struct dw_node model = { .kind = kind };
    if (__builtin_mul_overflow(cond->window, builder->context->ticks_per_second, &model.window))
        model.window = INT64_MAX;
    struct dw_node *node = dw_node_new(builder->arena, model);
    builder->past_depth++;
    for (size_t i = 0; i < cond->operand_count; i++)
        node = dw_node_add(builder->arena, node, build_cond(builder, cond->operands[i]));
    builder->past_depth--;
    return node;
}

static struct dw_node *build_cond(struct builder *builder, const struct dw_cond *cond)
{
    struct dw_arena *arena = builder->arena;
    switch (cond->kind) {
    case DW_COND_PREDICATE:
        return build_predicate(builder, cond);
    case DW_COND_AND:
        return build_and(builder, cond);
    case DW_COND_NOT:
        return dw_node_add(arena, dw_node_new(arena, (struct dw_node){ .kind = DW_NODE_NOT }),
                           build_cond(builder, cond->operands[0]));
    case DW_COND_FORMERLY:
        return build_past(builder, cond, DW_NODE_FORMERLY);
    case DW_COND_PREVIOUS:
        return build_past(builder, cond, DW_NODE_PREVIOUS);
    case DW_COND_SINCE:
        return build_past(builder, cond, DW_NODE_SINCE);
    case DW_COND_EXISTS: {
        dw_slots binds = bind(builder, cond->binder, 1);
        return dw_node_exists(arena, binds, build_cond(builder, cond->operands[0]));
    }
    case DW_COND_TP:
        builder->formula->timepoints |= dw_slot(builder->slots[cond->binder->slot]);
        return use_slot(builder, DW_NODE_TP, builder->slots[cond->binder->slot]);
    case DW_COND_COMPARE: {
        struct dw_node *node =
            dw_node_new(arena, (struct dw_node){ .kind = DW_NODE_COMPARE, .op = cond->op });
        node = dw_node_add(arena, node, build_term(builder, cond->left));
        return dw_node_add(arena, node, build_term(builder, cond->right));
    }
    default:
        return NULL;
    }
}

// Copies the finished tree depth first with its constants inline, so that evaluating a leaf that is
// not in the cache reads a few neighbouring lines.
static struct dw_node *lay_out(struct dw_arena *arena, const struct dw_node *node)
{
    struct dw_node *copy = dw_node_new(arena, *node);
    if (!copy || !(copy->children = DW_NEW_ARRAY(arena, struct dw_node *, node->child_count)))
        return NULL;
    for (size_t i = 0; i < node->child_count; i++)
        copy->children[i] = lay_out(arena, node->children[i]);
    if (node->kind != DW_NODE_CONSTANT)
        return copy;
    copy->packed = dw_pack_new(arena, node->value);
    return dw_unpack(arena, copy->packed, &copy->value) ? copy : NULL;
}

bool dw_formula_build(const struct dw_formula_context *context, const struct dw_leaf *leaf,
                      struct dw_formula *out, struct dw_error *err)
{
    struct builder builder = { .context = context, .arena = context->scratch, .formula = out };
    *out = (struct dw_formula){ 0 };
    dw_arena_reset(context->scratch);
    builder.slots = DW_NEW_ARRAY(context->scratch, unsigned, leaf->slot_count);
    const struct dw_node *root = builder.slots ? build_cond(&builder, leaf->cond) : NULL;
    if (root && !context->scratch->failed)
        out->root = lay_out(context->arena, root);
    if (context->arena->failed || context->scratch->failed)
        return dw_fail_memory(err);
    if (builder.slot_count > DW_SLOTS_MAX)
        return dw_fail(err, 0,
                       "a temporal block of rule %zu has more than %d variables and request "
                       "paths; split it into several blocks",
                       leaf->rule, DW_SLOTS_MAX);
    return out->root || dw_fail(err, 0, "rule %zu still has a macro call", leaf->rule);
}
