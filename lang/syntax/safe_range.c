// The safe-range check: reading a condition from left to right, every variable must get its values
// from the history (a predicate, `tp` or an equality) before anything filters on it.
#include "lang/syntax/builder.h"

_Static_assert(DW_VARIABLES_MAX <= 64, "sets of variables are 64-bit masks");

struct checker {
    struct dw_diags *diags;
    const struct dw_binder *scope[DW_VARIABLES_MAX]; // Bit i of a mask stands for scope[i].
    size_t count;
    uint64_t reported;
    bool safe;
};

struct state {
    uint64_t bound;
    uint64_t barred; // These may not get their values here, because we are inside `barrier`.
    const char *barrier;
};

static uint64_t check_cond(struct checker *checker, const struct dw_cond *cond, struct state state);

static uint64_t bit_of(const struct checker *checker, const struct dw_binder *binder)
{
    for (size_t i = checker->count; i-- > 0;) {
        if (checker->scope[i] == binder)
            return UINT64_C(1) << i;
    }
    return 0;
}

static uint64_t all_in_scope(const struct checker *checker)
{
    return checker->count == 64 ? UINT64_MAX : (UINT64_C(1) << checker->count) - 1;
}

static struct state behind(const struct checker *checker, struct state state, const char *barrier)
{
    return (struct state){ state.bound, all_in_scope(checker) & ~state.bound, barrier };
}

// Each variable is reported once, at its first fault.
static bool is_new_fault(struct checker *checker, uint64_t bit)
{
    bool is_new = !(checker->reported & bit);
    checker->reported |= bit;
    checker->safe = false;
    return is_new;
}

static uint64_t use(struct checker *checker, const struct dw_binder *binder, struct dw_span span,
                    struct state state)
{
    uint64_t bit = bit_of(checker, binder);
    if ((state.barred & bit) && is_new_fault(checker, bit)) {
        dw_diag_error(checker->diags, span, "`%.*s` has no value yet, and %s cannot give it one",
                      DW_STR_ARGS(binder->name), state.barrier);
        dw_diag_help(checker->diags,
                     "put a predicate with `field: %.*s` before this, joined by `&&`",
                     DW_STR_ARGS(binder->name));
    }
    return bit;
}

// Checks the body of `exists` or `where`, and returns the outer variables that it binds.
static uint64_t check_scope(struct checker *checker, const struct dw_binder *binders, size_t count,
                            const struct dw_cond *body, struct state state)
{
    uint64_t outer = all_in_scope(checker);
    for (size_t i = 0; i < count; i++)
        checker->scope[checker->count++] = &binders[i];
    uint64_t bound = check_cond(checker, body, state);

    for (size_t i = 0; i < count; i++) {
        uint64_t bit = bit_of(checker, &binders[i]);
        if ((bound & bit) || !is_new_fault(checker, bit))
            continue;
        struct dw_str name = binders[i].name;
        dw_diag_error(checker->diags, binders[i].span, "nothing gives `%.*s` a value",
                      DW_STR_ARGS(name));
        dw_diag_help(checker->diags,
                     dw_str_is(binders[i].type, "Timepoint")
                         ? "add `&& tp(%.*s)` beside the predicate, outside any `!`"
                         : "match it in a predicate, as in `field: %.*s`, outside any `!`",
                     DW_STR_ARGS(name));
    }
    checker->count -= count;
    checker->reported &= outer;
    return bound & outer;
}

// Every variable of the term must have its value already.
static void check_term(struct checker *checker, const struct dw_term *term, struct state state)
{
    if (term->kind == DW_TERM_VARIABLE)
        use(checker, term->binder, term->span, state);
    if (term->body)
        check_scope(checker, term->binders, term->binder_count, term->body,
                    behind(checker, state, "an aggregate"));
    for (size_t i = 0; i < term->operand_count; i++)
        check_term(checker, term->operands[i], state);
}

static bool has_wildcard(const struct dw_term *term)
{
    for (size_t i = 0; i < term->operand_count; i++) {
        if (has_wildcard(term->operands[i]))
            return true;
    }
    return term->kind == DW_TERM_WILDCARD;
}

static uint64_t check_compare(struct checker *checker, const struct dw_cond *cond,
                              struct state state)
{
    bool left_is_variable = cond->left->kind == DW_TERM_VARIABLE;
    const struct dw_term *variable = left_is_variable ? cond->left : cond->right;
    const struct dw_term *other = left_is_variable ? cond->right : cond->left;
    struct state filter = behind(checker, state, "this comparison");
    if (cond->op == DW_EQ && variable->kind == DW_TERM_VARIABLE &&
        other->kind != DW_TERM_VARIABLE && !has_wildcard(other)) {
        check_term(checker, other, filter);
        return use(checker, variable->binder, variable->span, state);
    }
    check_term(checker, cond->left, filter);
    check_term(checker, cond->right, filter);
    return 0;
}

static uint64_t check_predicate(struct checker *checker, const struct dw_cond *cond,
                                struct state state)
{
    uint64_t bound = 0;
    for (size_t i = 0; i < cond->argument_count; i++) {
        const struct dw_term *term = cond->arguments[i].term;
        if (term && term->kind == DW_TERM_VARIABLE)
            bound |= use(checker, term->binder, term->span, state);
        else if (term)
            check_term(checker, term, behind(checker, state, "a list"));
    }
    return bound;
}

// Returns the variables that `cond` gives values to.
static uint64_t check_cond(struct checker *checker, const struct dw_cond *cond, struct state state)
{
    uint64_t bound = 0;
    switch (cond->kind) {
    case DW_COND_PREDICATE:
        return check_predicate(checker, cond, state);
    case DW_COND_COMPARE:
        return check_compare(checker, cond, state);
    case DW_COND_TP:
        return use(checker, cond->binder, cond->span, state);
    case DW_COND_EXISTS:
        return check_scope(checker, cond->binder, 1, cond->operands[0], state);
    case DW_COND_NOT:
        check_cond(checker, cond->operands[0], behind(checker, state, "a negation"));
        return 0;
    case DW_COND_SINCE:
        bound = check_cond(checker, cond->operands[1], state);
        state.bound |= bound;
        check_cond(checker, cond->operands[0], behind(checker, state, "the left side of `since`"));
        return bound;
    default:
        for (size_t i = 0; i < cond->operand_count; i++) {
            bound |= check_cond(checker, cond->operands[i], state);
            state.bound |= bound;
        }
        return bound;
    }
}

bool dw_leaf_is_safe(const struct dw_leaf *leaf, struct dw_diags *diags)
{
    if (leaf->slot_count == 0)
        return true;
    struct checker checker = { .diags = diags, .safe = true };
    check_cond(&checker, leaf->cond, (struct state){ 0 });
    return checker.safe;
}
