// Finds the conditions of a rule that an index can answer.
#include "lang/bytecode/compiler.h"

bool dw_pattern_key(const struct dw_pattern *pattern, struct dw_key *key)
{
    struct dw_str first = pattern->pieces[0], last = pattern->pieces[pattern->count - 1];
    if (pattern->count == 1)
        *key = (struct dw_key){ DW_KEY_EQUAL, dw_string(first) };
    else if (first.len >= last.len)
        *key = (struct dw_key){ DW_KEY_PREFIX, dw_string(first) };
    else
        *key = (struct dw_key){ DW_KEY_SUFFIX, dw_string(last) };
    size_t literal = 0;
    for (size_t i = 0; i < pattern->count; i++) {
        struct dw_str piece = pattern->pieces[i];
        literal += piece.len;
        if (first.len + last.len == 0 && piece.len > key->value.len)
            *key = (struct dw_key){ DW_KEY_INFIX, dw_string(piece) };
    }
    return literal == key->value.len;
}

// A guard in the making.
struct draft {
    struct dw_compiler *compiler;
    struct dw_guard guard;
    bool has_probe;
    bool exact; // A matching key proves the condition.
};

// Whether it depends on the request alone, as a probe must.
static bool is_plain(const struct dw_expr *expr)
{
    for (size_t i = 0; i < expr->operand_count; i++) {
        if (!is_plain(expr->operands[i]))
            return false;
    }
    return expr->kind != DW_EXPR_TEMPORAL && expr->kind != DW_EXPR_PROVIDER;
}

// Such a condition cannot raise a Cedar error, so later guards may be tried before it.
static bool is_only_temporal(const struct dw_expr *expr)
{
    if (expr->kind != DW_EXPR_AND && expr->kind != DW_EXPR_OR && expr->kind != DW_EXPR_NOT)
        return expr->kind == DW_EXPR_TEMPORAL;
    for (size_t i = 0; i < expr->operand_count; i++) {
        if (!is_only_temporal(expr->operands[i]))
            return false;
    }
    return true;
}

// All the alternatives of a guard must test the same value in ways that go together.
static bool set_subject(struct draft *draft, const struct dw_expr *subject, enum dw_kind needs,
                        bool ancestors)
{
    struct dw_guard *guard = &draft->guard;
    if (!is_plain(subject))
        return false;
    uint32_t probe = dw_emit_probe(draft->compiler, subject);
    if (draft->has_probe && (probe != guard->probe || ancestors != guard->ancestors))
        return false;
    if (needs != DW_NULL && guard->needs != DW_NULL && needs != guard->needs)
        return false;
    draft->has_probe = true;
    guard->probe = probe;
    guard->ancestors = ancestors;
    if (needs != DW_NULL)
        guard->needs = needs;
    return true;
}

static bool add_key(struct draft *draft, struct dw_key key)
{
    struct dw_key *slot =
        DW_PUSH(&draft->compiler->program->arena, draft->guard.keys, draft->guard.key_count);
    if (slot)
        *slot = key;
    return slot != NULL;
}

static bool is_key(const struct dw_expr *expr, enum dw_kind needs)
{
    if (expr->kind != DW_EXPR_LITERAL)
        return false;
    enum dw_kind kind = expr->value.kind;
    return needs == DW_NULL ? dw_kind_is_key(kind) : kind == needs;
}

static bool add_literals(struct draft *draft, const struct dw_expr *subject,
                         struct dw_expr *const *literals, size_t count, bool ancestors)
{
    enum dw_kind needs = ancestors ? DW_ENTITY : DW_NULL;
    for (size_t i = 0; i < count; i++) {
        if (!is_key(literals[i], needs))
            return false;
    }
    if (!set_subject(draft, subject, needs, ancestors))
        return false;
    for (size_t i = 0; i < count; i++) {
        if (!add_key(draft, (struct dw_key){ DW_KEY_EQUAL, literals[i]->value }))
            return false;
    }
    return true;
}

static bool add_equality(struct draft *draft, const struct dw_expr *expr)
{
    size_t literal = expr->operands[1]->kind == DW_EXPR_LITERAL;
    return add_literals(draft, expr->operands[!literal], &expr->operands[literal], 1, false);
}

static bool add_membership(struct draft *draft, const struct dw_expr *expr)
{
    const struct dw_expr *groups = expr->operands[1];
    if (groups->kind == DW_EXPR_SET)
        return add_literals(draft, expr->operands[0], groups->operands, groups->operand_count,
                            true);
    return add_literals(draft, expr->operands[0], &expr->operands[1], 1, true);
}

static bool add_alternative(struct draft *draft, const struct dw_expr *expr)
{
    struct dw_key key;
    switch (expr->kind) {
    case DW_EXPR_OR:
        for (size_t i = 0; i < expr->operand_count; i++) {
            if (!add_alternative(draft, expr->operands[i]))
                return false;
        }
        return true;
    case DW_EXPR_BINARY:
        return (expr->op == DW_EQ && add_equality(draft, expr)) ||
               (expr->op == DW_IN && add_membership(draft, expr));
    case DW_EXPR_LIKE:
        draft->exact &= dw_pattern_key(&expr->pattern, &key);
        return set_subject(draft, expr->operands[0], DW_STRING, false) && add_key(draft, key);
    case DW_EXPR_IS:
        return expr->operand_count == 1 &&
               set_subject(draft, expr->operands[0], DW_ENTITY, false) &&
               add_key(draft, (struct dw_key){ DW_KEY_TYPE, dw_string(expr->name) });
    case DW_EXPR_CALL:
        return expr->function == DW_FN_CONTAINS && expr->operand_count == 2 &&
               expr->operands[0]->kind == DW_EXPR_SET &&
               add_literals(draft, expr->operands[1], expr->operands[0]->operands,
                            expr->operands[0]->operand_count, false);
    default:
        return false;
    }
}

static bool draft_keyed(struct draft *draft, const struct dw_conjunct *conjunct)
{
    const struct dw_expr *expr = conjunct->expr;
    if (conjunct->wanted)
        return add_alternative(draft, expr);
    return expr->kind == DW_EXPR_BINARY && expr->op == DW_NE && add_equality(draft, expr);
}

// A condition with no keys may raise an error, so a guard after it counts only if it held. It
// becomes a guard on its own value, which the rules that have it in common evaluate once.
static bool draft_opaque(struct draft *draft, const struct dw_conjunct *conjunct)
{
    *draft = (struct draft){ .compiler = draft->compiler, .exact = true };
    return set_subject(draft, conjunct->expr, DW_BOOL, false) &&
           add_key(draft, (struct dw_key){ DW_KEY_EQUAL, dw_bool(conjunct->wanted) });
}

void dw_find_guards(struct dw_compiler *compiler, const struct dw_conjunct *conjuncts, size_t count,
                    struct dw_rule_code *rule)
{
    struct draft drafts[DW_GUARDS_MAX];
    size_t places[DW_GUARDS_MAX], drafted = 0, useful = 0;
    bool keyed[DW_GUARDS_MAX];
    for (size_t i = 0; i < count && drafted < DW_GUARDS_MAX; i++) {
        if (is_only_temporal(conjuncts[i].expr))
            continue;
        if (!is_plain(conjuncts[i].expr))
            break;
        drafts[drafted] = (struct draft){ .compiler = compiler, .exact = true };
        keyed[drafted] = draft_keyed(&drafts[drafted], &conjuncts[i]);
        places[drafted] = i;
        if (keyed[drafted++])
            useful = drafted;
    }

    rule->guards = DW_NEW_ARRAY(&compiler->program->arena, struct dw_guard, useful);
    uint32_t resume = rule->chunk.start;
    bool proven = true;
    for (size_t i = 0; rule->guards && i < useful; i++) {
        if (!keyed[i] && !draft_opaque(&drafts[i], &conjuncts[places[i]]))
            return;
        proven = proven && drafts[i].exact && places[i] == i;
        if (proven)
            resume = conjuncts[i].end;
        drafts[i].guard.resume = resume;
        rule->guards[rule->guard_count++] = drafts[i].guard;
    }
}
