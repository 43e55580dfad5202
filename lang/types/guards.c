// The `has` and `hasTag` tests that are known to have succeeded at a point in a rule.
#include "lang/types/checker.h"

static bool same_expr(const struct dw_expr *a, const struct dw_expr *b);

static bool same_exprs(struct dw_expr *const *a, struct dw_expr *const *b, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (!same_expr(a[i], b[i]))
            return false;
    }
    return true;
}

static bool same_texts(const struct dw_str *a, size_t a_count, const struct dw_str *b,
                       size_t b_count)
{
    for (size_t i = 0; a_count == b_count && i < a_count; i++) {
        if (!dw_str_equal(a[i], b[i]))
            return false;
    }
    return a_count == b_count;
}

static bool same_head(const struct dw_expr *a, const struct dw_expr *b)
{
    switch (a->kind) {
    case DW_EXPR_LITERAL:
        return dw_value_equal(a->value, b->value);
    case DW_EXPR_VARIABLE:
        return a->variable == b->variable;
    case DW_EXPR_BINARY:
        return a->op == b->op;
    case DW_EXPR_CALL:
        return a->function == b->function;
    case DW_EXPR_ATTR:
    case DW_EXPR_IS:
        return dw_str_equal(a->name, b->name);
    case DW_EXPR_HAS:
    case DW_EXPR_RECORD:
        return same_texts(a->names.items, a->names.count, b->names.items, b->names.count);
    case DW_EXPR_LIKE:
        return same_texts(a->pattern.pieces, a->pattern.count, b->pattern.pieces, b->pattern.count);
    // Each is a value of its own, however it is spelled.
    case DW_EXPR_TEMPORAL:
        return a->leaf == b->leaf;
    case DW_EXPR_PROVIDER:
        return a->provider == b->provider;
    default:
        return true;
    }
}

static bool same_expr(const struct dw_expr *a, const struct dw_expr *b)
{
    return a == b || (a->kind == b->kind && a->operand_count == b->operand_count &&
                      same_head(a, b) && same_exprs(a->operands, b->operands, a->operand_count));
}

// Takes the last attribute off, whether it was written after `has` or after a dot.
static bool pop_name(struct dw_guard *guard, struct dw_str *name)
{
    if (guard->names.count) {
        *name = guard->names.items[--guard->names.count];
        return true;
    }
    if (guard->object->kind != DW_EXPR_ATTR)
        return false;
    *name = guard->object->name;
    guard->object = guard->object->operands[0];
    return true;
}

static bool same_guard(struct dw_guard a, struct dw_guard b)
{
    if (a.tag || b.tag)
        return a.tag && b.tag && same_expr(a.tag, b.tag) && same_expr(a.object, b.object);
    for (;;) {
        struct dw_str a_name, b_name;
        bool a_more = pop_name(&a, &a_name), b_more = pop_name(&b, &b_name);
        if (!a_more || !b_more)
            return a_more == b_more && same_expr(a.object, b.object);
        if (!dw_str_equal(a_name, b_name))
            return false;
    }
}

// The rule has then been refused, and needs no further findings.
static bool is_past_limit(const struct dw_guard *known)
{
    return known && known->older_count == DW_GUARDS_MAX;
}

bool dw_guard_holds(const struct dw_guard *known, struct dw_guard guard)
{
    if (is_past_limit(known))
        return true;
    while (known && !same_guard(*known, guard))
        known = known->older;
    return known != NULL;
}

const struct dw_guard *dw_guard_add(struct dw_checker *checker, const struct dw_guard *known,
                                    struct dw_guard guard)
{
    if (is_past_limit(known))
        return known;
    guard.older = known;
    guard.older_count = known ? known->older_count + 1 : 0;
    if (is_past_limit(&guard))
        dw_check_report(checker, checker->rule->span,
                        "this rule joins more than %d `has` or `hasTag` tests with `&&`",
                        DW_GUARDS_MAX);
    struct dw_guard *added = DW_NEW(&checker->scratch, struct dw_guard);
    if (!added)
        return known;
    *added = guard;
    return added;
}

const struct dw_guard *dw_guard_meet(struct dw_checker *checker, const struct dw_guard *shared,
                                     const struct dw_guard *a, const struct dw_guard *b)
{
    const struct dw_guard *both = shared;
    for (; a != shared && b != shared; a = a->older) {
        if (dw_guard_holds(b, *a))
            both = dw_guard_add(checker, both, *a);
    }
    return both;
}
