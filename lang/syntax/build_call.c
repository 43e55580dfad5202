// Calls of Cedar's functions and methods, and of providers.
#include "base/text.h"
#include "lang/syntax/builder.h"

static const struct {
    struct dw_str name;
    bool is_method;
    uint32_t operands;
} functions[] = {
#define X(constant, name, is_method, operands) { DW_STR_INIT(name), is_method, operands },
    DW_FUNCTIONS(X)
#undef X
};

bool dw_function_find(struct dw_str name, bool method, enum dw_function *out)
{
    for (size_t i = 0; i < DW_COUNT(functions); i++) {
        if (functions[i].is_method == method && dw_str_equal(functions[i].name, name)) {
            *out = (enum dw_function)i;
            return true;
        }
    }
    return false;
}

static void add_step(struct dw_builder *builder, struct dw_place place, struct dw_str name,
                     struct dw_provider_call *call)
{
    const struct dw_node *arguments = place.node->last;
    struct dw_provider_step *step = DW_PUSH(builder->arena, call->steps, call->step_count);
    if (!step)
        return;
    step->name = name;
    step->span = dw_place_span(builder, place);
    step->argument_count = arguments->count;
    step->arguments =
        dw_build_exprs(builder, dw_beside(place, arguments->first), arguments->count, 0);
}

void dw_build_call(struct dw_builder *builder, struct dw_place place, struct dw_expr *expr)
{
    const struct dw_node *arguments = place.node->last;
    struct dw_str name = dw_build_path(builder, dw_beside(place, place.node->first));
    if (dw_function_find(name, false, &expr->function)) {
        expr->kind = DW_EXPR_CALL;
        expr->operand_count = arguments->count;
        expr->operands =
            dw_build_exprs(builder, dw_beside(place, arguments->first), arguments->count, 0);
        return;
    }

    struct dw_policy *policy = builder->policy;
    struct dw_provider_call *call = DW_NEW(builder->arena, struct dw_provider_call);
    struct dw_provider_call **slot =
        call ? DW_PUSH(builder->arena, policy->provider_calls, policy->provider_call_count) : NULL;
    if (!slot)
        return;
    *slot = call;
    call->index = policy->provider_call_count - 1;
    expr->kind = DW_EXPR_PROVIDER;
    expr->provider = call;
    add_step(builder, place, name, call);
}

static void report_unknown_method(struct dw_builder *builder, struct dw_place name)
{
    struct dw_nearest nearest = { .wanted = dw_place_text(builder, name) };
    enum dw_function function;
    dw_build_error(builder, name, "there is no method `%.*s`", DW_STR_ARGS(nearest.wanted));
    if (dw_function_find(nearest.wanted, false, &function)) {
        dw_diag_help(builder->diags, "it is a function: write `%.*s(…)`",
                     DW_STR_ARGS(nearest.wanted));
    } else if (dw_str_is(nearest.wanted, "startsWith")) {
        dw_diag_help(builder->diags, "write `… like \"prefix*\"`");
    } else if (dw_str_is(nearest.wanted, "endsWith")) {
        dw_diag_help(builder->diags, "write `… like \"*suffix\"`");
    } else {
        for (size_t i = 0; i < DW_COUNT(functions); i++) {
            if (functions[i].is_method)
                dw_nearest_offer(&nearest, functions[i].name);
        }
        dw_diag_suggest(builder->diags, nearest.best);
    }
}

void dw_build_method(struct dw_builder *builder, struct dw_place place, struct dw_expr *expr)
{
    struct dw_place name = dw_beside(place, place.node->first->next);
    const struct dw_node *arguments = place.node->last;
    struct dw_expr *receiver = dw_build_expr(builder, dw_beside(place, place.node->first));
    struct dw_str text = dw_place_text(builder, name);
    enum dw_function function;

    if (!dw_function_find(text, true, &function)) {
        if (receiver && receiver->kind == DW_EXPR_PROVIDER) {
            expr->kind = DW_EXPR_PROVIDER;
            expr->provider = receiver->provider;
            add_step(builder, place, text, receiver->provider);
        } else if (receiver) {
            report_unknown_method(builder, name);
        }
        return;
    }

    // Cedar checks the count here for sets and tags, and leaves its extensions to validation.
    uint32_t wanted = functions[function].operands - 1;
    if (function <= DW_FN_GET_TAG && arguments->count != wanted)
        dw_build_error(builder, name, "`%.*s` takes %u argument%s, not %u", DW_STR_ARGS(text),
                       wanted, wanted == 1 ? "" : "s", arguments->count);
    expr->kind = DW_EXPR_CALL;
    expr->function = function;
    expr->operand_count = arguments->count + 1;
    expr->operands =
        dw_build_exprs(builder, dw_beside(place, arguments->first), arguments->count, 1);
    if (expr->operands)
        expr->operands[0] = receiver;
}
