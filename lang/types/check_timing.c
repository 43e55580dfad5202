// A temporal condition's windows must be within the limits, and each of its scopes must say
// something about the history.
#include <inttypes.h>

#include "lang/types/checker.h"

struct timing {
    struct dw_checker *checker;
    bool *slot_varies;
};

// What a part of a condition is found to be.
struct reach {
    int64_t horizon;
    bool varies;
};

static const char *show_interval(struct dw_checker *checker, int64_t seconds)
{
    static const int64_t sizes[] = { 86400, 3600, 60, 1 };
    size_t unit = seconds > sizes[0] ? 0 : 1;
    while (unit < DW_COUNT(sizes) - 1 && seconds % sizes[unit])
        unit++;
    const char *text =
        dw_arena_printf(&checker->scratch, "%" PRId64 "%c", seconds / sizes[unit], "dhms"[unit]);
    return text ? text : "…";
}

static void check_window(struct dw_checker *checker, const struct dw_cond *cond)
{
    int64_t most = checker->policy->events->max_window;
    struct dw_span span = cond->window_span.source ? cond->window_span : cond->span;
    if (cond->window <= 0)
        dw_check_report(checker, span, "a window must be longer than zero");
    else if (cond->window > most && cond->window != DW_WINDOW_UNBOUNDED &&
             dw_check_report(checker, span, "this window is longer than the `max_window` of %s",
                             show_interval(checker, most)) &&
             cond->kind == DW_COND_FORMERLY && !checker->policy->events->max_horizon)
        dw_diag_help(checker->diags, "`ever` looks back without a limit");
}

static struct reach combine(struct reach a, struct reach b)
{
    return (struct reach){ a.horizon > b.horizon ? a.horizon : b.horizon, a.varies || b.varies };
}

static struct reach cond_reach(struct timing *timing, const struct dw_cond *cond);

static struct reach scope_reach(struct timing *timing, const struct dw_cond *cond)
{
    struct reach reach = cond_reach(timing, cond);
    if (!reach.varies &&
        dw_check_report(timing->checker, cond->span, "this condition does not depend on any event"))
        dw_diag_help(timing->checker->diags,
                     "a test of the current request alone belongs in a plain `when { … }`");
    return (struct reach){ reach.horizon, true };
}

static struct reach term_reach(struct timing *timing, const struct dw_term *term)
{
    if (term->kind == DW_TERM_SUM)
        timing->slot_varies[term->binder->slot] = true;
    if (term->kind == DW_TERM_SUM || term->kind == DW_TERM_COUNT)
        return scope_reach(timing, term->body);
    struct reach reach = { .varies = term->kind == DW_TERM_VARIABLE &&
                                     timing->slot_varies[term->binder->slot] };
    for (size_t i = 0; i < term->operand_count; i++)
        reach = combine(reach, term_reach(timing, term->operands[i]));
    return reach;
}

static struct reach cond_reach(struct timing *timing, const struct dw_cond *cond)
{
    if (cond->kind == DW_COND_COMPARE) {
        struct reach left = term_reach(timing, cond->left);
        return combine(left, term_reach(timing, cond->right));
    }
    if (cond->kind == DW_COND_EXISTS)
        timing->slot_varies[cond->binder->slot] = true;
    bool looks_back = cond->kind == DW_COND_FORMERLY || cond->kind == DW_COND_PREVIOUS ||
                      cond->kind == DW_COND_SINCE;
    if (looks_back)
        check_window(timing->checker, cond);

    bool transparent = cond->kind == DW_COND_AND || cond->kind == DW_COND_NOT;
    struct reach reach = { .varies = !transparent };
    for (size_t i = 0; i < cond->operand_count; i++)
        reach = combine(reach, (transparent ? cond_reach : scope_reach)(timing, cond->operands[i]));
    if (looks_back && __builtin_add_overflow(reach.horizon, cond->window, &reach.horizon))
        reach.horizon = DW_WINDOW_UNBOUNDED;
    return reach;
}

static struct reach conjuncts_reach(struct timing *timing, const struct dw_cond *cond)
{
    if (cond->kind != DW_COND_AND)
        return scope_reach(timing, cond);
    struct reach reach = { 0 };
    for (size_t i = 0; i < cond->operand_count; i++)
        reach = combine(reach, conjuncts_reach(timing, cond->operands[i]));
    return reach;
}

void dw_check_leaf_timing(struct dw_checker *checker, const struct dw_leaf *leaf)
{
    struct timing timing = { checker, DW_NEW_ARRAY(&checker->scratch, bool, leaf->slot_count) };
    if (!timing.slot_varies)
        return;
    int64_t horizon = conjuncts_reach(&timing, leaf->cond).horizon;
    int64_t most = checker->policy->events->max_horizon;
    if (most && horizon > most)
        dw_check_report(checker, leaf->span,
                        "with its nested windows, this looks back past the `max_horizon` of %s",
                        show_interval(checker, most));
}
