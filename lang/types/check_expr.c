// Cedar's strict typing of expressions.
#include "lang/types/checker.h"

const struct dw_type *dw_type_truth(bool truth)
{
    static const struct dw_type truths[2] = { { .kind = DW_BOOL }, { .kind = DW_BOOL } };
    return &truths[truth];
}

static const struct dw_type *any_bool(void)
{
    return dw_type_simple(DW_BOOL);
}

static const struct dw_type *negate(const struct dw_type *type)
{
    if (type == dw_type_truth(true) || type == dw_type_truth(false))
        return dw_type_truth(type == dw_type_truth(false));
    return any_bool();
}

// For an operand whose own tests guard nothing.
static const struct dw_type *type_of(struct dw_checker *checker, const struct dw_expr *expr,
                                     const struct dw_guard *guards)
{
    return dw_check_expr(checker, expr, &guards);
}

static const struct dw_type *kind_of(struct dw_checker *checker, const struct dw_expr *expr,
                                     const struct dw_guard *guards, enum dw_kind kind,
                                     const char *user)
{
    return dw_check_kind(checker, expr, &guards, kind, user);
}

static const char *advice(enum dw_kind wanted, enum dw_kind found, const char *user)
{
    if (wanted == DW_SET && found == DW_STRING)
        return "to look inside a string, use `like`, as in `like \"*text*\"`";
    if (wanted == DW_STRING && found == DW_SET)
        return "to look inside a set, use `.contains(…)`";
    if (wanted == DW_LONG && found == DW_STRING && strcmp(user, "+") == 0)
        return "strings cannot be joined";
    if (wanted == DW_ENTITY && strcmp(user, "in") == 0)
        return "`in` is for entities; to look inside a set, write `set.contains(value)`";
    if (wanted >= DW_DECIMAL && found == DW_STRING)
        return "a string is converted only when written out, as in `ip(\"10.0.0.1\")`";
    return NULL;
}

const struct dw_type *dw_check_kind(struct dw_checker *checker, const struct dw_expr *expr,
                                    const struct dw_guard **guards, enum dw_kind kind,
                                    const char *user)
{
    const struct dw_type *type = dw_check_expr(checker, expr, guards);
    if (!type || type->kind == kind)
        return type;
    const char *hint = advice(kind, type->kind, user);
    if (dw_check_report(checker, expr->span, "`%s` needs %s %s, but this is of type %s", user,
                        kind == DW_ENTITY || kind == DW_IP ? "an" : "a", dw_kind_name(kind),
                        dw_check_show_type(checker, type)) &&
        hint)
        dw_diag_help(checker->diags, "%s", hint);
    return NULL;
}

// The types are equal but for what they know of their Bools.
static const struct dw_type *widen(struct dw_arena *arena, const struct dw_type *a,
                                   const struct dw_type *b)
{
    if (a == b)
        return a;
    if (a->kind == DW_BOOL)
        return any_bool();
    if (a->kind == DW_SET)
        return dw_type_set(arena, widen(arena, a->element, b->element));
    if (a->kind != DW_RECORD)
        return a;
    struct dw_attribute *attributes = DW_NEW_ARRAY(arena, struct dw_attribute, a->count);
    for (size_t i = 0; attributes && i < a->count; i++) {
        attributes[i] = a->attributes[i];
        attributes[i].type = widen(arena, a->attributes[i].type, b->attributes[i].type);
        if (!attributes[i].type)
            return NULL;
    }
    return attributes ? dw_type_record(arena, attributes, a->count) : NULL;
}

const struct dw_type *dw_check_join(struct dw_checker *checker, struct dw_span span,
                                    const char *what, const struct dw_type *a,
                                    const struct dw_type *b)
{
    if (!a || !b)
        return NULL;
    if (dw_type_equal(a, b))
        return widen(&checker->scratch, a, b);
    if (!dw_check_report(checker, span, "%s must have the same type, but are %s and %s", what,
                         dw_check_show_type(checker, a), dw_check_show_type(checker, b)))
        return NULL;
    const struct dw_type *entity = a->kind == DW_STRING ? b : b->kind == DW_STRING ? a : NULL;
    if (entity && entity->kind == DW_ENTITY)
        dw_diag_help(checker->diags, "an entity is written `%.*s::\"…\"`",
                     DW_STR_ARGS(entity->entities[0]->name));
    return NULL;
}

static const struct dw_type *check_and(struct dw_checker *checker, const struct dw_expr *expr,
                                       const struct dw_guard **guards)
{
    const struct dw_guard *known = *guards;
    const struct dw_type *result = dw_type_truth(true);
    for (size_t i = 0; i < expr->operand_count; i++) {
        const struct dw_type *type =
            dw_check_kind(checker, expr->operands[i], &known, DW_BOOL, "&&");
        if (type == dw_type_truth(false))
            return type;
        if (type != dw_type_truth(true))
            result = any_bool();
    }
    *guards = known;
    return result;
}

static const struct dw_type *check_or(struct dw_checker *checker, const struct dw_expr *expr,
                                      const struct dw_guard **guards)
{
    const struct dw_guard *before = *guards;
    const struct dw_type *result = dw_type_truth(false);
    for (size_t i = 0; i < expr->operand_count; i++) {
        const struct dw_guard *known = before;
        const struct dw_type *type =
            dw_check_kind(checker, expr->operands[i], &known, DW_BOOL, "||");
        if (type == dw_type_truth(true)) {
            *guards = known;
            return type;
        }
        if (type == dw_type_truth(false))
            continue;
        *guards = result == any_bool() ? dw_guard_meet(checker, before, *guards, known) : known;
        result = any_bool();
    }
    return result;
}

static const struct dw_type *check_if(struct dw_checker *checker, const struct dw_expr *expr,
                                      const struct dw_guard **guards)
{
    const struct dw_guard *if_true = *guards, *if_false = *guards;
    const struct dw_type *test = dw_check_kind(checker, expr->operands[0], &if_true, DW_BOOL, "if");
    if (test == dw_type_truth(false))
        return dw_check_expr(checker, expr->operands[2], guards);
    const struct dw_type *then = dw_check_expr(checker, expr->operands[1], &if_true);
    if (test == dw_type_truth(true)) {
        *guards = if_true;
        return then;
    }
    const struct dw_type *otherwise = dw_check_expr(checker, expr->operands[2], &if_false);
    *guards = dw_guard_meet(checker, *guards, if_true, if_false);
    return dw_check_join(checker, expr->span, "the branches of `if`", then, otherwise);
}

// The value of a literal, or of `action`, which an environment fixes. Otherwise null.
static struct dw_value constant(const struct dw_checker *checker, const struct dw_expr *expr)
{
    const struct dw_schema_action *action = checker->environment.action;
    if (expr->kind == DW_EXPR_VARIABLE && expr->variable == DW_VAR_ACTION && action)
        return dw_entity(&action->uid);
    return expr->kind == DW_EXPR_LITERAL ? expr->value : (struct dw_value){ 0 };
}

static const struct dw_type *check_equality(struct dw_checker *checker, const struct dw_expr *expr,
                                            const struct dw_guard *guards)
{
    const struct dw_type *left = type_of(checker, expr->operands[0], guards);
    const struct dw_type *right = type_of(checker, expr->operands[1], guards);
    if (!left || !right)
        return any_bool();
    if (left->kind == DW_ENTITY && right->kind == DW_ENTITY && !dw_type_equal(left, right))
        return dw_type_truth(false);
    struct dw_value a = constant(checker, expr->operands[0]);
    struct dw_value b = constant(checker, expr->operands[1]);
    if (a.kind != DW_NULL && b.kind != DW_NULL)
        return dw_type_truth(dw_value_equal(a, b));
    dw_check_join(checker, expr->span,
                  expr->op == DW_EQ ? "the sides of `==`" : "the sides of `!=`", left, right);
    return any_bool();
}

static void check_order(struct dw_checker *checker, const struct dw_expr *expr,
                        const struct dw_guard *guards, const char *spelling)
{
    const struct dw_type *types[2];
    for (size_t i = 0; i < 2; i++) {
        const struct dw_type *type = types[i] = type_of(checker, expr->operands[i], guards);
        if (!type || type->kind == DW_LONG || type->kind == DW_DATETIME ||
            type->kind == DW_DURATION)
            continue;
        if (dw_check_report(checker, expr->operands[i]->span,
                            "`%s` needs a Long, datetime or duration, but this is of type %s",
                            spelling, dw_check_show_type(checker, type)) &&
            type->kind == DW_DECIMAL)
            dw_diag_help(checker->diags, "decimals compare with `.lessThan(…)` and the like");
        types[i] = NULL;
    }
    dw_check_join(checker, expr->span, "the sides of a comparison", types[0], types[1]);
}

// NULL unless the left is a known action and the right is made of constants.
static const struct dw_type *decide_action_in(struct dw_checker *checker,
                                              const struct dw_expr *expr)
{
    struct dw_value left = constant(checker, expr->operands[0]);
    const struct dw_schema_action *action =
        left.kind == DW_ENTITY ? dw_schema_action(checker->schema, left.uid) : NULL;
    if (!action)
        return NULL;
    const struct dw_expr *right = expr->operands[1];
    bool is_set = right->kind == DW_EXPR_SET, found = false;
    for (size_t i = 0; i < (is_set ? right->operand_count : 1); i++) {
        struct dw_value group = constant(checker, is_set ? right->operands[i] : right);
        if (group.kind != DW_ENTITY)
            return NULL;
        found = found || dw_value_equal(left, group) || dw_set_contains(action->ancestors, group);
    }
    return dw_type_truth(found);
}

static const struct dw_type *check_in(struct dw_checker *checker, const struct dw_expr *expr,
                                      const struct dw_guard *guards)
{
    const struct dw_type *left = kind_of(checker, expr->operands[0], guards, DW_ENTITY, "in");
    const struct dw_type *right = type_of(checker, expr->operands[1], guards);
    if (!left || !right)
        return any_bool();
    const struct dw_type *group = right->kind == DW_SET ? right->element : right;
    if (group->kind != DW_ENTITY) {
        dw_check_report(checker, expr->operands[1]->span,
                        "`in` needs an entity or a set of them, but this is of type %s",
                        dw_check_show_type(checker, right));
        return any_bool();
    }
    const struct dw_type *decided = decide_action_in(checker, expr);
    if (decided)
        return decided;
    bool possible = dw_type_equal(left, group) ||
                    dw_entity_types_contain(left->entities[0]->ancestors, group->entities[0]);
    return possible ? any_bool() : dw_type_truth(false);
}

static const struct dw_type *check_binary(struct dw_checker *checker, const struct dw_expr *expr,
                                          const struct dw_guard *guards)
{
    static const char *const spellings[] = {
        [DW_LT] = "<",  [DW_LE] = "<=", [DW_GT] = ">",  [DW_GE] = ">=",
        [DW_ADD] = "+", [DW_SUB] = "-", [DW_MUL] = "*",
    };
    switch (expr->op) {
    case DW_EQ:
        return check_equality(checker, expr, guards);
    case DW_NE:
        return negate(check_equality(checker, expr, guards));
    case DW_IN:
        return check_in(checker, expr, guards);
    case DW_ADD:
    case DW_SUB:
    case DW_MUL:
        kind_of(checker, expr->operands[0], guards, DW_LONG, spellings[expr->op]);
        kind_of(checker, expr->operands[1], guards, DW_LONG, spellings[expr->op]);
        return dw_type_simple(DW_LONG);
    default:
        check_order(checker, expr, guards, spellings[expr->op]);
        return any_bool();
    }
}

static const struct dw_type *check_is(struct dw_checker *checker, const struct dw_expr *expr,
                                      const struct dw_guard *guards)
{
    const struct dw_type *type = kind_of(checker, expr->operands[0], guards, DW_ENTITY, "is");
    if (!type)
        return any_bool();
    bool matches = dw_str_equal(type->entities[0]->name, expr->name);
    return matches && expr->operand_count == 2 ? check_in(checker, expr, guards)
                                               : dw_type_truth(matches);
}

// What the author wrote, if it is short enough to quote.
static const char *quote(struct dw_checker *checker, const struct dw_expr *expr)
{
    struct dw_str text = dw_span_text(expr->span);
    bool fits = text.len && text.len <= 80 && !memchr(text.data, '\n', text.len);
    const char *copy = fits ? dw_arena_copy(&checker->scratch, text) : NULL;
    return copy ? copy : "…";
}

static bool has_attributes(struct dw_checker *checker, struct dw_span span,
                           const struct dw_type *type)
{
    if (type && type->kind != DW_RECORD && type->kind != DW_ENTITY)
        dw_check_report(checker, span, "a value of type %s has no attributes",
                        dw_check_show_type(checker, type));
    return type && (type->kind == DW_RECORD || type->kind == DW_ENTITY);
}

static const struct dw_type *check_attribute(struct dw_checker *checker, const struct dw_expr *expr,
                                             const struct dw_guard *guards)
{
    const struct dw_expr *object = expr->operands[0];
    const struct dw_type *type = type_of(checker, object, guards);
    if (!has_attributes(checker, expr->span, type))
        return NULL;
    const struct dw_attribute *attribute = dw_type_attribute(dw_check_shape(type), expr->name);
    if (!attribute) {
        dw_check_report_attribute(checker, expr->span, quote(checker, object), type, expr->name);
        return NULL;
    }
    if (!attribute->required && !dw_guard_holds(guards, (struct dw_guard){ .object = expr }) &&
        dw_check_report(checker, expr->span, "attribute `%.*s` is optional, and may be absent here",
                        DW_STR_ARGS(expr->name)))
        dw_diag_help(checker->diags, "test for it first: `%s has %.*s && …`",
                     quote(checker, object), DW_STR_ARGS(expr->name));
    return attribute->type;
}

static const struct dw_type *check_has(struct dw_checker *checker, const struct dw_expr *expr,
                                       const struct dw_guard **guards)
{
    const struct dw_guard *known = *guards;
    const struct dw_type *type = type_of(checker, expr->operands[0], known);
    bool certain = true;
    for (size_t i = 0; i < expr->names.count; i++) {
        struct dw_guard step = { .object = expr->operands[0],
                                 .names = { expr->names.items, i + 1 } };
        if (!has_attributes(checker, expr->span, type))
            return any_bool();
        const struct dw_attribute *attribute =
            dw_type_attribute(dw_check_shape(type), expr->names.items[i]);
        if (!attribute)
            return dw_type_truth(false);
        // An entity may be missing from the store, and then lacks even what its type requires.
        if (!(attribute->required && type->kind == DW_RECORD) && !dw_guard_holds(known, step)) {
            known = dw_guard_add(checker, known, step);
            certain = false;
        }
        type = attribute->type;
    }
    *guards = known;
    return certain ? dw_type_truth(true) : any_bool();
}

static const struct dw_type *check_set(struct dw_checker *checker, const struct dw_expr *expr,
                                       const struct dw_guard *guards)
{
    if (expr->operand_count == 0 &&
        dw_check_report(checker, expr->span, "an empty set has no type, so it cannot be written"))
        dw_diag_help(checker->diags, "to test for an empty set, use `.isEmpty()`");
    const struct dw_type *element = NULL;
    for (size_t i = 0; i < expr->operand_count; i++) {
        const struct dw_type *type = type_of(checker, expr->operands[i], guards);
        element = i ? dw_check_join(checker, expr->span, "a set's members", element, type) : type;
    }
    return dw_type_set(&checker->scratch, element);
}

static const struct dw_type *check_record(struct dw_checker *checker, const struct dw_expr *expr,
                                          const struct dw_guard *guards)
{
    size_t count = expr->operand_count;
    struct dw_attribute *attributes = DW_NEW_ARRAY(&checker->scratch, struct dw_attribute, count);
    bool typed = attributes != NULL;
    for (size_t i = 0; attributes && i < count; i++) {
        const struct dw_type *type = type_of(checker, expr->operands[i], guards);
        attributes[i] = (struct dw_attribute){ expr->names.items[i], type, true };
        typed = typed && type;
    }
    return typed ? dw_type_record(&checker->scratch, attributes, count) : NULL;
}

const struct dw_type *dw_check_expr(struct dw_checker *checker, const struct dw_expr *expr,
                                    const struct dw_guard **guards)
{
    switch (expr->kind) {
    case DW_EXPR_LITERAL:
        return expr->value.kind == DW_BOOL ? dw_type_truth(expr->value.number)
                                           : dw_check_literal(checker, expr->value, expr->span);
    case DW_EXPR_VARIABLE:
        return dw_check_variable(checker, expr->variable);
    case DW_EXPR_AND:
        return check_and(checker, expr, guards);
    case DW_EXPR_OR:
        return check_or(checker, expr, guards);
    case DW_EXPR_NOT:
        return negate(kind_of(checker, expr->operands[0], *guards, DW_BOOL, "!"));
    case DW_EXPR_NEGATE:
        kind_of(checker, expr->operands[0], *guards, DW_LONG, "-");
        return dw_type_simple(DW_LONG);
    case DW_EXPR_BINARY:
        return check_binary(checker, expr, *guards);
    case DW_EXPR_IF:
        return check_if(checker, expr, guards);
    case DW_EXPR_ATTR:
        return check_attribute(checker, expr, *guards);
    case DW_EXPR_HAS:
        return check_has(checker, expr, guards);
    case DW_EXPR_LIKE:
        kind_of(checker, expr->operands[0], *guards, DW_STRING, "like");
        return any_bool();
    case DW_EXPR_IS:
        return check_is(checker, expr, *guards);
    case DW_EXPR_SET:
        return check_set(checker, expr, *guards);
    case DW_EXPR_RECORD:
        return check_record(checker, expr, *guards);
    case DW_EXPR_CALL:
        return dw_check_call(checker, expr, guards);
    case DW_EXPR_TEMPORAL:
        return any_bool();
    case DW_EXPR_PROVIDER:
        return dw_provider_output(checker->policy->providers, expr->provider);
    default:
        dw_check_report(checker, expr->span, "this macro was not expanded");
        return NULL;
    }
}
