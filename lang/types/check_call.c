// The types of Cedar's functions and methods.
#include "lang/types/checker.h"

static const struct function {
    const char *name;
    bool is_method;
    size_t operand_count;
} functions[] = {
#define X(constant, ...) [DW_FN_##constant] = { __VA_ARGS__ },
    DW_FUNCTIONS(X)
#undef X
};

// DW_NULL stands for a type that depends on the other operand.
static const struct signature {
    enum dw_kind result, operands[2];
} signatures[] = {
    [DW_FN_DECIMAL] = { DW_DECIMAL, { DW_STRING } },
    [DW_FN_IP] = { DW_IP, { DW_STRING } },
    [DW_FN_DATETIME] = { DW_DATETIME, { DW_STRING } },
    [DW_FN_DURATION] = { DW_DURATION, { DW_STRING } },
    [DW_FN_CONTAINS] = { DW_BOOL, { DW_SET, DW_NULL } },
    [DW_FN_CONTAINS_ALL] = { DW_BOOL, { DW_SET, DW_SET } },
    [DW_FN_CONTAINS_ANY] = { DW_BOOL, { DW_SET, DW_SET } },
    [DW_FN_IS_EMPTY] = { DW_BOOL, { DW_SET } },
    [DW_FN_HAS_TAG] = { DW_BOOL, { DW_ENTITY, DW_STRING } },
    [DW_FN_GET_TAG] = { DW_NULL, { DW_ENTITY, DW_STRING } },
    [DW_FN_LESS_THAN] = { DW_BOOL, { DW_DECIMAL, DW_DECIMAL } },
    [DW_FN_LESS_THAN_OR_EQUAL] = { DW_BOOL, { DW_DECIMAL, DW_DECIMAL } },
    [DW_FN_GREATER_THAN] = { DW_BOOL, { DW_DECIMAL, DW_DECIMAL } },
    [DW_FN_GREATER_THAN_OR_EQUAL] = { DW_BOOL, { DW_DECIMAL, DW_DECIMAL } },
    [DW_FN_IS_IPV4] = { DW_BOOL, { DW_IP } },
    [DW_FN_IS_IPV6] = { DW_BOOL, { DW_IP } },
    [DW_FN_IS_LOOPBACK] = { DW_BOOL, { DW_IP } },
    [DW_FN_IS_MULTICAST] = { DW_BOOL, { DW_IP } },
    [DW_FN_IS_IN_RANGE] = { DW_BOOL, { DW_IP, DW_IP } },
    [DW_FN_OFFSET] = { DW_DATETIME, { DW_DATETIME, DW_DURATION } },
    [DW_FN_DURATION_SINCE] = { DW_DURATION, { DW_DATETIME, DW_DATETIME } },
    [DW_FN_TO_DATE] = { DW_DATETIME, { DW_DATETIME } },
    [DW_FN_TO_TIME] = { DW_DURATION, { DW_DATETIME } },
    [DW_FN_TO_MILLISECONDS] = { DW_LONG, { DW_DURATION } },
    [DW_FN_TO_SECONDS] = { DW_LONG, { DW_DURATION } },
    [DW_FN_TO_MINUTES] = { DW_LONG, { DW_DURATION } },
    [DW_FN_TO_HOURS] = { DW_LONG, { DW_DURATION } },
    [DW_FN_TO_DAYS] = { DW_LONG, { DW_DURATION } },
};

static void check_constructor(struct dw_checker *checker, const struct dw_expr *call)
{
    static const char *const examples[] = {
        [DW_DECIMAL] = "`\"12.5\"`, with one to four digits after the point",
        [DW_DATETIME] = "`\"2025-01-31\"` or `\"2025-01-31T09:30:00Z\"`",
        [DW_DURATION] = "`\"1d2h3m4s5ms\"`, or any part of that",
        [DW_IP] = "`\"10.0.0.1\"`, `\"10.0.0.0/8\"` or `\"::1\"`",
    };
    const struct dw_expr *text = call->operands[0];
    enum dw_kind kind = signatures[call->function].result;
    struct dw_value parsed;
    struct dw_ip ip;
    if (text->kind != DW_EXPR_LITERAL)
        dw_check_report(checker, text->span, "`%s` takes only a string that is written out",
                        functions[call->function].name);
    else if (!dw_extension_parse(kind, dw_value_str(text->value), &ip, &parsed) &&
             dw_check_report(checker, text->span, "%s is not a valid %s",
                             dw_check_show_value(checker, text->value), dw_kind_name(kind)))
        dw_diag_help(checker->diags, "write it like %s", examples[kind]);
}

static const struct dw_type *check_tag(struct dw_checker *checker, const struct dw_expr *call,
                                       const struct dw_entity_type *owner,
                                       const struct dw_guard **guards)
{
    struct dw_guard guard = { .object = call->operands[0], .tag = call->operands[1] };
    bool guarded = dw_guard_holds(*guards, guard);
    if (call->function == DW_FN_HAS_TAG) {
        *guards = dw_guard_add(checker, *guards, guard);
        return !owner->tags || guarded ? dw_type_truth(owner->tags) : dw_type_simple(DW_BOOL);
    }
    if (!owner->tags)
        dw_check_report(checker, call->span, "`%.*s` has no tags", DW_STR_ARGS(owner->name));
    else if (!guarded && dw_check_report(checker, call->span, "this tag may be absent here"))
        dw_diag_help(checker->diags, "test for it first with `.hasTag(…) && …`");
    return owner->tags;
}

const struct dw_type *dw_check_call(struct dw_checker *checker, const struct dw_expr *call,
                                    const struct dw_guard **guards)
{
    const struct function *function = &functions[call->function];
    const struct signature *signature = &signatures[call->function];
    const struct dw_type *result = signature->result ? dw_type_simple(signature->result) : NULL;
    if (call->operand_count != function->operand_count) {
        size_t wanted = function->operand_count - function->is_method;
        dw_check_report(checker, call->span, "`%s` takes %zu argument%s, but is given %zu",
                        function->name, wanted, wanted == 1 ? "" : "s",
                        call->operand_count - function->is_method);
        return result;
    }

    const struct dw_type *types[2] = { 0 };
    for (size_t i = 0; i < call->operand_count && i < DW_COUNT(types); i++) {
        const struct dw_guard *known = *guards;
        enum dw_kind kind = signature->operands[i];
        types[i] = kind ? dw_check_kind(checker, call->operands[i], &known, kind, function->name)
                        : dw_check_expr(checker, call->operands[i], &known);
    }
    if (!types[0])
        return result;
    if (!function->is_method)
        check_constructor(checker, call);
    else if (call->function == DW_FN_CONTAINS)
        dw_check_join(checker, call->span, "a set's members and the argument of `contains`",
                      types[0]->element, types[1]);
    else if (signature->operands[1] == DW_SET)
        dw_check_join(checker, call->span, "the two sets", types[0], types[1]);
    else if (signature->operands[0] == DW_ENTITY)
        return check_tag(checker, call, types[0]->entities[0], guards);
    return result;
}
