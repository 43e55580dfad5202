// Dogwood's typing of temporal conditions.
#include "lang/types/checker.h"

// The type of a position in the history. It equals no other.
static const struct dw_type timepoint = { .kind = DW_NULL };

struct typing {
    struct dw_checker *checker;
    const struct dw_guard *guards;
};

static void check_cond(const struct typing *typing, const struct dw_cond *cond);

static const char *show(struct dw_checker *checker, const struct dw_type *type)
{
    return type == &timepoint ? "Timepoint" : dw_check_show_type(checker, type);
}

static bool is_supported(const struct dw_type *type)
{
    for (size_t i = 0; type->kind == DW_RECORD && i < type->count; i++) {
        if (!is_supported(type->attributes[i].type))
            return false;
    }
    return type->kind == DW_SET
               ? is_supported(type->element)
               : type->kind != DW_DATETIME && type->kind != DW_DURATION && type->kind != DW_IP;
}

static const struct dw_type *binder_type(struct dw_checker *checker, const struct dw_binder *binder)
{
    if (dw_str_is(binder->type, "Timepoint"))
        return &timepoint;
    struct dw_str name = dw_str_is(binder->type, "Boolean")   ? DW_STR("Bool")
                         : dw_str_is(binder->type, "Decimal") ? DW_STR("decimal")
                                                              : binder->type;
    const struct dw_type *type = dw_type_builtin(name);
    if (type && is_supported(type))
        return type;
    if (type && !dw_schema_entity_type(checker->schema, name)) {
        dw_check_report(checker, binder->span, "a variable cannot be of type %.*s",
                        DW_STR_ARGS(name));
        return NULL;
    }
    const struct dw_entity_type *entity = dw_check_entity_type(checker, name, binder->span);
    return entity ? &entity->type : NULL;
}

static void report_unguarded(struct dw_checker *checker, const struct dw_term *term, size_t step,
                             bool pinned)
{
    const char *root = dw_variable_name(term->root);
    struct dw_names owner = { term->path.items, step }, whole = { term->path.items, step + 1 };
    if (!dw_check_report(checker, term->span, "`%s` is optional, and may be absent here",
                         dw_check_show_path(checker, root, whole)))
        return;
    if (pinned)
        dw_diag_help(checker->diags, "a pin of the event schema reads it, so it must be required");
    else
        dw_diag_help(checker->diags,
                     "test for it before the temporal block: `when { %s has %.*s }`",
                     dw_check_show_path(checker, root, owner), DW_STR_ARGS(term->path.items[step]));
}

static const struct dw_type *path_type(const struct typing *typing, const struct dw_term *term,
                                       bool pinned)
{
    struct dw_checker *checker = typing->checker;
    struct dw_expr root = { .kind = DW_EXPR_VARIABLE, .variable = term->root };
    const struct dw_type *type = dw_check_variable(checker, term->root);
    for (size_t i = 0; type && i < term->path.count; i++) {
        struct dw_names owner = { term->path.items, i };
        const struct dw_attribute *attribute =
            dw_type_attribute(i ? type : dw_check_shape(type), term->path.items[i]);
        if (!attribute && i && type->kind != DW_RECORD) {
            dw_check_report(checker, term->span,
                            "`%s` is of type %s; a temporal condition can step only into records",
                            dw_check_show_path(checker, dw_variable_name(term->root), owner),
                            show(checker, type));
            return NULL;
        }
        if (!attribute) {
            dw_check_report_attribute(
                checker, term->span,
                dw_check_show_path(checker, dw_variable_name(term->root), owner), type,
                term->path.items[i]);
            return NULL;
        }
        struct dw_guard guard = { .object = &root, .names = { term->path.items, i + 1 } };
        if (!attribute->required && (pinned || !dw_guard_holds(typing->guards, guard)))
            report_unguarded(checker, term, i, pinned);
        type = attribute->type;
    }
    if (!type || is_supported(type))
        return type;
    dw_check_report(checker, term->span, "a temporal condition cannot use a value of type %s",
                    show(checker, type));
    return NULL;
}

static const struct dw_type *term_type(const struct typing *typing, const struct dw_term *term);

static void expect_long(const struct typing *typing, const struct dw_term *term, const char *user)
{
    const struct dw_type *type = term_type(typing, term);
    if (type && type->kind != DW_LONG)
        dw_check_report(typing->checker, term->span, "%s needs a Long, but this is of type %s",
                        user, show(typing->checker, type));
}

static const struct dw_type *list_type(const struct typing *typing, const struct dw_term *list)
{
    struct dw_checker *checker = typing->checker;
    const struct dw_type *element = dw_type_simple(DW_NULL);
    for (size_t i = 0; i < list->operand_count; i++) {
        const struct dw_type *type = term_type(typing, list->operands[i]);
        if (type == &timepoint) {
            dw_check_report(checker, list->operands[i]->span, "a list cannot hold a Timepoint");
            type = NULL;
        }
        element = i ? dw_check_join(checker, list->span, "a list's members", element, type) : type;
    }
    return dw_type_set(&checker->scratch, element);
}

static void check_aggregate(const struct typing *typing, const struct dw_term *term)
{
    struct dw_checker *checker = typing->checker;
    for (size_t i = 0; i < term->binder_count; i++) {
        const struct dw_binder *binder = &term->binders[i];
        binder_type(checker, binder);
        for (size_t j = 0; j < i; j++) {
            if (dw_str_equal(term->binders[j].name, binder->name))
                dw_check_report(checker, binder->span, "`%.*s` is listed twice after `for`",
                                DW_STR_ARGS(binder->name));
        }
    }
    const struct dw_type *summed =
        term->kind == DW_TERM_SUM ? binder_type(checker, term->binder) : NULL;
    if (summed && summed->kind != DW_LONG)
        dw_check_report(checker, term->span, "`sum` needs a Long, but `%.*s` is of type %s",
                        DW_STR_ARGS(term->binder->name), show(checker, summed));
    check_cond(typing, term->body);
}

static const struct dw_type *term_type(const struct typing *typing, const struct dw_term *term)
{
    switch (term->kind) {
    case DW_TERM_LITERAL:
        return dw_check_literal(typing->checker, term->value, term->span);
    case DW_TERM_VARIABLE:
        return binder_type(typing->checker, term->binder);
    case DW_TERM_PATH:
        return path_type(typing, term, false);
    case DW_TERM_LIST:
        return list_type(typing, term);
    case DW_TERM_ARITHMETIC:
        for (size_t i = 0; i < term->operand_count; i++)
            expect_long(typing, term->operands[i], "arithmetic");
        return dw_type_simple(DW_LONG);
    case DW_TERM_COUNT:
    case DW_TERM_SUM:
        check_aggregate(typing, term);
        return dw_type_simple(DW_LONG);
    default:
        dw_check_report(typing->checker, term->span,
                        "a wildcard can only be the whole argument of a predicate");
        return NULL;
    }
}

// The empty list, whose members are of any type, matches every set.
static bool same_type(const struct dw_type *a, const struct dw_type *b)
{
    if (a == &timepoint || b == &timepoint)
        return a == b;
    if (a->kind == DW_SET && b->kind == DW_SET)
        return !a->element->kind || !b->element->kind || same_type(a->element, b->element);
    return dw_type_equal(a, b);
}

static void check_comparison(const struct typing *typing, const struct dw_cond *cond)
{
    if (cond->op != DW_EQ && cond->op != DW_NE) {
        expect_long(typing, cond->left, "an ordering in a temporal condition");
        expect_long(typing, cond->right, "an ordering in a temporal condition");
        return;
    }
    const struct dw_type *left = term_type(typing, cond->left);
    const struct dw_type *right = term_type(typing, cond->right);
    if (!left || !right || same_type(left, right))
        return;
    bool may_bind =
        (cond->left->kind == DW_TERM_VARIABLE) != (cond->right->kind == DW_TERM_VARIABLE);
    if (may_bind || left->kind != DW_ENTITY || right->kind != DW_ENTITY)
        dw_check_report(typing->checker, cond->span,
                        "the sides of `%s` must have the same type, but are %s and %s",
                        cond->op == DW_EQ ? "==" : "!=", show(typing->checker, left),
                        show(typing->checker, right));
}

static bool field_fits(const struct dw_type *field, const struct dw_type *type, bool binds)
{
    if (field->kind != DW_ENTITY || type->kind != DW_ENTITY)
        return field->kind != DW_NULL && same_type(field, type);
    size_t matching = 0;
    for (size_t i = 0; i < field->count; i++)
        matching += field->entities[i] == type->entities[0];
    return matching && (!binds || matching == field->count);
}

static void check_argument(const struct typing *typing, const struct dw_argument *argument,
                           const struct dw_type *field)
{
    struct dw_checker *checker = typing->checker;
    const struct dw_term *term = argument->term;
    if (term && term->kind == DW_TERM_WILDCARD)
        return;
    const struct dw_type *type = !term              ? dw_type_simple(DW_STRING)
                                 : argument->pinned ? path_type(typing, term, true)
                                                    : term_type(typing, term);
    if (!type || !field || field_fits(field, type, term && term->kind == DW_TERM_VARIABLE))
        return;
    const char *name = dw_check_show_path(checker, "", argument->field);
    if (field->kind == DW_NULL) {
        dw_check_report(checker, argument->span,
                        "field `%s` is of an unknown type, so only `*` can match it", name);
    } else if (!term) {
        dw_check_report(checker, argument->span, "`like` needs a String, but `%s` is of type %s",
                        name, show(checker, field));
    } else if (dw_check_report(checker, argument->span,
                               "field `%s` is of type %s, but %s is of type %s", name,
                               show(checker, field), argument->pinned ? "its pin" : "this value",
                               show(checker, type)) &&
               field->kind == DW_ENTITY && type->kind == DW_STRING && field->count == 1) {
        dw_diag_help(checker->diags, "an entity is written `%s::\"…\"`", show(checker, field));
    }
}

static void check_predicate(const struct typing *typing, const struct dw_cond *predicate)
{
    struct dw_signature signature = dw_check_signature(typing->checker, predicate);
    for (size_t i = 0; i < predicate->argument_count; i++) {
        const struct dw_argument *argument = &predicate->arguments[i];
        struct dw_type field;
        bool found = signature.kind && dw_check_field(typing->checker, signature, argument, &field);
        check_argument(typing, argument, found ? &field : NULL);
    }
}

static void check_cond(const struct typing *typing, const struct dw_cond *cond)
{
    if (cond->kind == DW_COND_PREDICATE) {
        check_predicate(typing, cond);
    } else if (cond->kind == DW_COND_COMPARE) {
        check_comparison(typing, cond);
    } else if (cond->kind == DW_COND_EXISTS || cond->kind == DW_COND_TP) {
        const struct dw_type *type = binder_type(typing->checker, cond->binder);
        if (cond->kind == DW_COND_TP && type && type != &timepoint)
            dw_check_report(typing->checker, cond->span,
                            "`tp` needs a Timepoint, but `%.*s` is of type %s",
                            DW_STR_ARGS(cond->binder->name), show(typing->checker, type));
    }
    for (size_t i = 0; i < cond->operand_count; i++)
        check_cond(typing, cond->operands[i]);
}

void dw_check_leaf_types(struct dw_checker *checker, const struct dw_leaf *leaf,
                         const struct dw_guard *guards)
{
    check_cond(&(struct typing){ checker, guards }, leaf->cond);
}
