// Cedar expressions, but for calls.
#include "base/text.h"
#include "lang/syntax/builder.h"

struct dw_expr **dw_build_exprs(struct dw_builder *builder, struct dw_place first, size_t count,
                                size_t reserved)
{
    struct dw_expr **exprs = DW_NEW_ARRAY(builder->arena, struct dw_expr *, reserved + count);
    for (size_t i = 0; exprs && i < count; i++, first.node = first.node->next)
        exprs[reserved + i] = dw_build_expr(builder, first);
    return exprs;
}

// The first `count` children become the operands.
static void build_operands(struct dw_builder *builder, struct dw_place place,
                           enum dw_expr_kind kind, size_t count, struct dw_expr *expr)
{
    expr->kind = kind;
    expr->operand_count = count;
    expr->operands = dw_build_exprs(builder, dw_beside(place, place.node->first), count, 0);
}

static void build_variable(struct dw_builder *builder, struct dw_place place, struct dw_expr *expr)
{
    static const struct dw_str names[] = { DW_STR_INIT("principal"), DW_STR_INIT("action"),
                                           DW_STR_INIT("resource"), DW_STR_INIT("context") };
    struct dw_nearest nearest = { .wanted = dw_place_text(builder, place) };
    expr->kind = DW_EXPR_VARIABLE;
    for (size_t i = 0; i < DW_COUNT(names); i++) {
        if (dw_str_equal(names[i], nearest.wanted)) {
            expr->variable = (enum dw_variable)i;
            return;
        }
    }

    dw_build_error(builder, place, "there is no variable `%.*s`", DW_STR_ARGS(nearest.wanted));
    if (memchr(nearest.wanted.data, ':', nearest.wanted.len))
        dw_diag_help(builder->diags, "an entity's id takes quotes, as in `Type::\"id\"`");
    else if (dw_str_is(nearest.wanted, "input") || dw_str_is(nearest.wanted, "output"))
        dw_diag_help(builder->diags, "did you mean `context.%.*s`?", DW_STR_ARGS(nearest.wanted));
    else
        dw_diag_help(builder->diags, "the variables are `principal`, `action`, `resource` and "
                                     "`context`; text takes double quotes");
    for (size_t i = 0; i < DW_COUNT(names); i++)
        dw_nearest_offer(&nearest, names[i]);
    dw_nearest_offer(&nearest, DW_STR("true"));
    dw_nearest_offer(&nearest, DW_STR("false"));
    dw_diag_suggest(builder->diags, nearest.best);
}

static struct dw_str build_key(struct dw_builder *builder, struct dw_place key)
{
    struct dw_str text = dw_place_text(builder, key);
    if (key.node->kind == DW_NODE_STRING)
        return dw_build_string(builder, key);
    if (dw_build_step(builder, key) &&
        (key.node->kind != DW_NODE_NAME || memchr(text.data, ':', text.len)))
        dw_build_error(builder, key, "expected an attribute's name, plain or in quotes");
    return text;
}

static void build_record(struct dw_builder *builder, struct dw_place place, struct dw_expr *expr)
{
    size_t count = place.node->count / 2;
    expr->kind = DW_EXPR_RECORD;
    expr->operands = DW_NEW_ARRAY(builder->arena, struct dw_expr *, count);
    expr->names.items = DW_NEW_ARRAY(builder->arena, struct dw_str, count);
    if (!expr->operands || !expr->names.items)
        return;
    for (const struct dw_node *key = place.node->first; key; key = key->next->next) {
        expr->names.items[expr->names.count++] = build_key(builder, dw_beside(place, key));
        expr->operands[expr->operand_count++] = dw_build_expr(builder, dw_beside(place, key->next));
    }

    size_t repeat = builder->stopped ? count : dw_build_find_repeat(builder, expr->names);
    size_t index = 0;
    for (const struct dw_node *key = place.node->first; key; key = key->next->next) {
        if (index++ == repeat)
            dw_build_error(builder, dw_beside(place, key), "this record already has `%.*s`",
                           DW_STR_ARGS(expr->names.items[repeat]));
    }
}

// `has a.b.c` was read as attribute accesses, so the last name is the outermost node.
static struct dw_names build_has_path(struct dw_builder *builder, struct dw_place path)
{
    struct dw_names names = { .count = 1 };
    const struct dw_node *node = path.node;
    for (; node->kind == DW_NODE_ATTR && names.count <= DW_DEPTH_MAX; node = node->first)
        names.count++;
    struct dw_str root = dw_place_text(builder, dw_beside(path, node));
    if (names.count > DW_DEPTH_MAX) {
        dw_build_error(builder, path, "this path has more than %d parts", DW_DEPTH_MAX);
        return (struct dw_names){ 0 };
    }
    if (dw_str_is(root, "true") || dw_str_is(root, "false") ||
        (node->kind == DW_NODE_STRING && names.count > 1)) {
        dw_build_error(builder, path, "`has` takes a name, a dotted path or one string");
        return (struct dw_names){ 0 };
    }

    names.items = DW_NEW_ARRAY(builder->arena, struct dw_str, names.count);
    node = path.node;
    for (size_t i = names.count; names.items && i-- > 0; node = node->first)
        names.items[i] = build_key(builder, dw_beside(path, i > 0 ? node->last : node));
    return names;
}

static bool is_string(struct dw_builder *builder, struct dw_place place, const char *message)
{
    if (place.node->kind != DW_NODE_STRING)
        dw_build_error(builder, place, "%s", message);
    return place.node->kind == DW_NODE_STRING;
}

static void build_is(struct dw_builder *builder, struct dw_place place, struct dw_expr *expr)
{
    const struct dw_node *node = place.node;
    expr->kind = DW_EXPR_IS;
    expr->operand_count = node->count - 1;
    expr->operands = DW_NEW_ARRAY(builder->arena, struct dw_expr *, expr->operand_count);
    if (!expr->operands)
        return;
    expr->operands[0] = dw_build_expr(builder, dw_beside(place, node->first));
    expr->name = dw_build_type(builder, dw_beside(place, node->first->next));
    if (expr->operand_count == 2)
        expr->operands[1] = dw_build_expr(builder, dw_beside(place, node->last));
}

// The forms whose second child is a name or a string, not an operand.
static void build_access(struct dw_builder *builder, struct dw_place place, struct dw_expr *expr)
{
    struct dw_place last = dw_beside(place, place.node->last);
    build_operands(builder, place, DW_EXPR_ATTR, 1, expr);
    switch (place.node->kind) {
    case DW_NODE_HAS:
        expr->kind = DW_EXPR_HAS;
        expr->names = build_has_path(builder, last);
        break;
    case DW_NODE_LIKE:
        expr->kind = DW_EXPR_LIKE;
        if (is_string(builder, last, "`like` takes one pattern, written out in quotes"))
            expr->pattern = dw_build_pattern(builder, last);
        break;
    case DW_NODE_INDEX:
        if (is_string(builder, last, "`[…]` takes an attribute's name, written out in quotes"))
            expr->name = dw_build_string(builder, last);
        break;
    default:
        expr->name = build_key(builder, last);
    }
}

static void build_node(struct dw_builder *builder, struct dw_place place, struct dw_expr *expr)
{
    static const enum dw_expr_kind plain_kinds[] = {
        [DW_NODE_LIST] = DW_EXPR_SET, [DW_NODE_AND] = DW_EXPR_AND, [DW_NODE_OR] = DW_EXPR_OR,
        [DW_NODE_NOT] = DW_EXPR_NOT,  [DW_NODE_IF] = DW_EXPR_IF,
    };
    const struct dw_node *node = place.node;
    switch (node->kind) {
    case DW_NODE_LIST:
    case DW_NODE_AND:
    case DW_NODE_OR:
    case DW_NODE_NOT:
    case DW_NODE_IF:
        build_operands(builder, place, plain_kinds[node->kind], node->count, expr);
        break;
    case DW_NODE_NEGATE:
        if (node->first->kind == DW_NODE_NUMBER && !node->first->parenthesized)
            expr->value = dw_build_literal(builder, place);
        else
            build_operands(builder, place, DW_EXPR_NEGATE, 1, expr);
        break;
    case DW_NODE_BINARY:
        expr->op = node->detail;
        build_operands(builder, place, DW_EXPR_BINARY, 2, expr);
        break;
    case DW_NODE_ATTR:
    case DW_NODE_INDEX:
    case DW_NODE_HAS:
    case DW_NODE_LIKE:
        build_access(builder, place, expr);
        break;
    case DW_NODE_NAME:
        build_variable(builder, place, expr);
        break;
    case DW_NODE_RECORD:
        build_record(builder, place, expr);
        break;
    case DW_NODE_IS:
        build_is(builder, place, expr);
        break;
    case DW_NODE_CALL:
        dw_build_call(builder, place, expr);
        break;
    case DW_NODE_METHOD:
        dw_build_method(builder, place, expr);
        break;
    case DW_NODE_TEMPORAL:
        expr->kind = DW_EXPR_TEMPORAL;
        expr->leaf = dw_build_leaf(builder, place);
        break;
    default:
        expr->value = dw_build_literal(builder, place);
    }
}

struct dw_expr *dw_build_expr(struct dw_builder *builder, struct dw_place place)
{
    if (!dw_macro_expand(builder, &place, DW_SORT_EXPRESSION) || !dw_build_enter(builder, place))
        return NULL;
    struct dw_expr *expr = DW_NEW(builder->arena, struct dw_expr);
    if (expr) {
        expr->span = dw_place_span(builder, place);
        build_node(builder, place, expr);
    }
    builder->depth--;
    return expr;
}
