#include "tests/unit/engine/formulas.h"

// A Total is the value of an aggregate, which needs a wider domain than a field does.
enum sort { STRING, LONG, TIMEPOINT, TOTAL };
static const char *const type_names[] = { "String", "Long", "Timepoint", "Total" };

enum { LONGS = 3, VARIABLES_MAX = 32 };

// Sets of variables are bit masks. Each function is given those that are bound already, and those
// that the condition it writes must bind.
struct writer {
    struct dice *dice;
    struct dw_buf *out;
    enum sort sorts[VARIABLES_MAX];
    unsigned count;
    int binders_left; // The oracle's time is exponential in them.
};

static bool chance(struct writer *writer, size_t one_in)
{
    return roll(writer->dice, one_in) == 0;
}

static void put(struct writer *writer, const char *text)
{
    dw_buf_add_text(writer->out, text);
}

static unsigned declare(struct writer *writer, enum sort sort)
{
    assert_true(writer->count < VARIABLES_MAX);
    writer->sorts[writer->count] = sort;
    writer->binders_left--;
    dw_buf_printf(writer->out, "(v%u: %s)", writer->count, type_names[sort]);
    return 1U << writer->count++;
}

static void put_variable(struct writer *writer, unsigned variable)
{
    dw_buf_printf(writer->out, "v%d", __builtin_ctz(variable));
}

// One of `variables` that has this sort, or 0.
static unsigned some_variable(struct writer *writer, unsigned variables, enum sort sort)
{
    unsigned chosen = 0, seen = 0;
    for (unsigned i = 0; i < writer->count; i++) {
        if (variables >> i & 1 && writer->sorts[i] == sort && chance(writer, ++seen))
            chosen = 1U << i;
    }
    return chosen;
}

static void put_term(struct writer *writer, unsigned bound, enum sort sort)
{
    unsigned variable = chance(writer, 3) ? 0 : some_variable(writer, bound, sort);
    if (variable)
        put_variable(writer, variable);
    else if (sort == STRING)
        put(writer, PICK(writer->dice, "\"x\"", "\"y\"", "context.input.s", "context.input.s",
                         "context.input.t"));
    else
        put(writer, PICK(writer->dice, "0", "1", "2", "context.input.n"));
}

static void put_argument(struct writer *writer, unsigned bound)
{
    size_t kind = roll(writer->dice, 12);
    if (kind < 9) {
        put(writer, kind < 4 ? "input.s: " : kind < 6 ? "input.t: " : "input.n: ");
        put_term(writer, bound, kind < 6 ? STRING : LONG);
    } else if (kind < 11) {
        put(writer,
            PICK(writer->dice, "input.t: *", "input.s like \"x*\"", "input.s like [\"*y\", \"x\"]",
                 "input.t like \"*x*\" except \"xy\"", "callerPrincipal: principal"));
    } else {
        put(writer, "input.tags: [");
        put_term(writer, bound, STRING);
        put(writer, ", ");
        put_term(writer, bound, STRING);
        put(writer, "]");
    }
}

static void put_predicate(struct writer *writer, unsigned bound, unsigned wanted)
{
    put(writer, PICK(writer->dice, "(A{", "(A{", "(A{", "(B{", "(B{", "(a{"));
    const char *comma = "";
    for (unsigned i = 0; i < writer->count; i++) {
        if (!(wanted >> i & 1) || writer->sorts[i] == TIMEPOINT)
            continue;
        const char *field = writer->sorts[i] == LONG ? "n" : PICK(writer->dice, "s", "s", "t");
        dw_buf_printf(writer->out, "%sinput.%s: v%u", comma, field, i);
        comma = ", ";
    }
    for (; chance(writer, *comma ? 4 : 2); comma = ", ") {
        put(writer, comma);
        put_argument(writer, bound);
    }
    put(writer, "}");
    for (unsigned i = 0; i < writer->count; i++) {
        if (wanted >> i & 1 && writer->sorts[i] == TIMEPOINT)
            dw_buf_printf(writer->out, " && tp(v%u)", i);
    }
    put(writer, ")");
}

static void put_condition(struct writer *writer, unsigned bound, unsigned wanted, int depth);

static void put_window(struct writer *writer, const char *operator)
{
    dw_buf_printf(writer->out, "%s within %zus ", operator, 1 + roll(writer->dice, 9));
}

static void put_past(struct writer *writer, unsigned bound, unsigned wanted, int depth)
{
    size_t kind = roll(writer->dice, 10);
    put(writer, "(");
    if (kind < 3) {
        // Mostly the useful form, with one or two negations on the left.
        for (size_t parts = chance(writer, 4) ? 2 : 1, i = 0; i < parts; i++) {
            put(writer, i > 0 ? " && " : "(");
            put(writer, chance(writer, 6) ? "" : "!");
            put_condition(writer, bound | wanted, chance(writer, 2) ? wanted : 0, depth - 2);
        }
        put_window(writer, ") since");
    } else if (kind == 3) {
        put(writer, "ever ");
    } else {
        put_window(writer, kind < 6 ? "previous" : "formerly");
    }
    put_condition(writer, bound, wanted, chance(writer, 2) ? 0 : depth - 1);
    put(writer, ")");
}

static void put_aggregate(struct writer *writer, unsigned bound, int depth)
{
    bool is_sum = chance(writer, 3), by_event = chance(writer, 2);
    if (is_sum)
        dw_buf_printf(writer->out, "(sum v%u for ", writer->count);
    else
        put(writer, "(count for ");
    unsigned wanted = 0;
    if (is_sum || !by_event || chance(writer, 4)) {
        wanted = declare(writer, is_sum || chance(writer, 3) ? LONG : STRING);
        put(writer, by_event ? ", " : "");
    }
    if (by_event)
        wanted |= declare(writer, TIMEPOINT);
    put(writer, ". where ");
    (chance(writer, 5) ? put_condition : put_past)(writer, bound, wanted, depth - 1);
    put(writer, ")");
}

static void put_operator(struct writer *writer)
{
    put(writer, PICK(writer->dice, " == ", " != ", " < ", " <= ", " > ", " >= "));
}

static void put_comparison(struct writer *writer, unsigned bound, int depth)
{
    size_t kind = roll(writer->dice, writer->binders_left > 0 && depth > 0 ? 12 : 4);
    unsigned timepoint = some_variable(writer, bound, TIMEPOINT);
    put(writer, "(");
    if (timepoint && kind < 2) {
        put_variable(writer, timepoint);
        put(writer, PICK(writer->dice, " == ", " != "));
        put_variable(writer, some_variable(writer, bound, TIMEPOINT));
    } else if (kind < 2) {
        put_term(writer, bound, STRING);
        put(writer, PICK(writer->dice, " == ", " != "));
        put_term(writer, bound, STRING);
    } else if (kind < 10) {
        if (kind < 4)
            put_term(writer, bound, LONG);
        else
            put_aggregate(writer, bound, depth);
        put(writer, PICK(writer->dice, "", "", "", "", " + 1", " * 2", " - context.input.n"));
        put_operator(writer);
        put_term(writer, bound, LONG);
    } else {
        put(writer, "exists ");
        unsigned total = declare(writer, TOTAL);
        put(writer, ". ");
        put_aggregate(writer, bound, 1);
        dw_buf_printf(writer->out, " == v%d && v%d", __builtin_ctz(total), __builtin_ctz(total));
        put_operator(writer);
        put_term(writer, bound, LONG);
    }
    put(writer, ")");
}

static void put_conjunction(struct writer *writer, unsigned bound, unsigned wanted, int depth)
{
    unsigned first = chance(writer, 3) ? wanted & (unsigned)roll(writer->dice, 256) : wanted;
    put(writer, "(");
    put_condition(writer, bound, first, depth - 1);
    put(writer, " && ");
    put_condition(writer, bound | first, chance(writer, 2) ? wanted : wanted & ~first, depth - 1);
    put(writer, ")");
}

static void put_exists(struct writer *writer, unsigned bound, unsigned wanted, int depth)
{
    put(writer, "(exists ");
    unsigned variable = declare(writer, chance(writer, 6)   ? TIMEPOINT
                                        : chance(writer, 3) ? LONG
                                                            : STRING);
    put(writer, ". ");
    if (chance(writer, 3)) {
        // A join.
        for (size_t i = 0; i < 2; i++) {
            put(writer, i ? " && " : "");
            if (chance(writer, 5))
                put(writer, "ever ");
            else
                put_window(writer, "formerly");
            put_condition(writer, bound, wanted | variable, chance(writer, 4) ? depth - 1 : 0);
        }
    } else {
        put_condition(writer, bound, wanted | variable, depth);
    }
    put(writer, ")");
}

static void put_condition(struct writer *writer, unsigned bound, unsigned wanted, int depth)
{
    size_t kind = depth > 0 ? roll(writer->dice, 12) : 0;
    if (kind >= 10 && writer->binders_left > 0) {
        put_exists(writer, bound, wanted, depth);
    } else if (kind >= 7 && kind < 10 && (wanted & ~bound) == 0) {
        put(writer, kind == 7 ? "(!" : "(");
        if (kind == 7)
            put_condition(writer, bound, wanted, depth - 1);
        else
            put_comparison(writer, bound, depth);
        put(writer, ")");
    } else if (kind >= 4 && kind < 9) {
        put_conjunction(writer, bound, wanted, depth);
    } else if (kind > 0) {
        put_past(writer, bound, wanted, depth);
    } else {
        put_predicate(writer, bound, wanted);
    }
}

void random_condition(struct dice *dice, struct dw_buf *out)
{
    struct writer writer = { .dice = dice, .out = out, .binders_left = 3 };
    put_condition(&writer, 0, 0, 1 + (int)roll(dice, 4));
}

struct dw_event *random_event(struct dice *dice, struct rig *rig, int64_t time)
{
    struct rig_input input = { 0 };
    input.s = PICK(dice, "x", "x", "y", "xy");
    input.t = PICK(dice, NULL, "x", "y", "xy");
    input.n = (int64_t)roll(dice, LONGS);
    input.user = PICK(dice, "u", "u", "u", "w");
    return rig_event(rig, time, "AAAABBBaC"[roll(dice, 9)], input);
}

struct oracle oracle_for(struct rig *rig, const struct dw_policy *policy)
{
    enum { TOTALS = (TRACE_LENGTH + 1) * LONGS + 1 };
    struct domains {
        struct oracle_domain items[3];
        struct dw_value strings[3], numbers[TOTALS];
    } *domains = DW_NEW(&rig->arena, struct domains);
    assert_non_null(domains);
    domains->strings[0] = dw_string(DW_STR("x"));
    domains->strings[1] = dw_string(DW_STR("y"));
    domains->strings[2] = dw_string(DW_STR("xy"));
    for (size_t i = 0; i < TOTALS; i++)
        domains->numbers[i] = dw_long((int64_t)i);
    domains->items[0] = (struct oracle_domain){ "String", domains->strings, 3 };
    domains->items[1] = (struct oracle_domain){ "Long", domains->numbers, LONGS };
    domains->items[2] = (struct oracle_domain){ "Total", domains->numbers, TOTALS };
    return (struct oracle){ policy, domains->items, DW_COUNT(domains->items) };
}
