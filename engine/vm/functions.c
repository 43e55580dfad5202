// Cedar's methods and extension functions.
#include "engine/vm/operations.h"

enum { SECOND = 1000, MINUTE = 60 * SECOND, HOUR = 60 * MINUTE, DAY = 24 * HOUR };

// What each function takes. DW_NULL is any value, or no second operand.
static const enum dw_kind operand_kinds[DW_FUNCTION_COUNT][2] = {
    [DW_FN_DECIMAL] = { DW_STRING },
    [DW_FN_IP] = { DW_STRING },
    [DW_FN_DATETIME] = { DW_STRING },
    [DW_FN_DURATION] = { DW_STRING },
    [DW_FN_CONTAINS] = { DW_SET },
    [DW_FN_CONTAINS_ALL] = { DW_SET, DW_SET },
    [DW_FN_CONTAINS_ANY] = { DW_SET, DW_SET },
    [DW_FN_IS_EMPTY] = { DW_SET },
    [DW_FN_HAS_TAG] = { DW_ENTITY, DW_STRING },
    [DW_FN_GET_TAG] = { DW_ENTITY, DW_STRING },
    [DW_FN_LESS_THAN] = { DW_DECIMAL, DW_DECIMAL },
    [DW_FN_LESS_THAN_OR_EQUAL] = { DW_DECIMAL, DW_DECIMAL },
    [DW_FN_GREATER_THAN] = { DW_DECIMAL, DW_DECIMAL },
    [DW_FN_GREATER_THAN_OR_EQUAL] = { DW_DECIMAL, DW_DECIMAL },
    [DW_FN_IS_IPV4] = { DW_IP },
    [DW_FN_IS_IPV6] = { DW_IP },
    [DW_FN_IS_LOOPBACK] = { DW_IP },
    [DW_FN_IS_MULTICAST] = { DW_IP },
    [DW_FN_IS_IN_RANGE] = { DW_IP, DW_IP },
    [DW_FN_OFFSET] = { DW_DATETIME, DW_DURATION },
    [DW_FN_DURATION_SINCE] = { DW_DATETIME, DW_DATETIME },
    [DW_FN_TO_DATE] = { DW_DATETIME },
    [DW_FN_TO_TIME] = { DW_DATETIME },
    [DW_FN_TO_MILLISECONDS] = { DW_DURATION },
    [DW_FN_TO_SECONDS] = { DW_DURATION },
    [DW_FN_TO_MINUTES] = { DW_DURATION },
    [DW_FN_TO_HOURS] = { DW_DURATION },
    [DW_FN_TO_DAYS] = { DW_DURATION },
};

static bool construct(struct dw_vm *vm, struct dw_value *values, enum dw_kind kind)
{
    struct dw_value text = values[0];
    struct dw_ip *ip = dw_vm_allocate(vm, 1, sizeof(*ip));
    if (!ip)
        return false;
    if (dw_extension_parse(kind, dw_value_str(text), ip, &values[0]))
        return true;
    dw_vm_fail(vm, " is not a valid %s", dw_kind_name(kind));
    return dw_vm_fail_about(vm, "", text, vm->error);
}

// Whether some item of `items` is in `set`, or with `present` false, is missing from it.
static bool some_item(struct dw_value items, struct dw_value set, bool present)
{
    for (size_t i = 0; i < items.len; i++) {
        if (dw_set_contains(set, items.items[i]) == present)
            return true;
    }
    return false;
}

static bool in_range(const struct dw_ip *ip, const struct dw_ip *range)
{
    if (ip->v6 != range->v6 || ip->prefix < range->prefix)
        return false;
    size_t whole = range->prefix / 8U, rest = range->prefix % 8U;
    return memcmp(ip->bytes, range->bytes, whole) == 0 &&
           (rest == 0 || (ip->bytes[whole] ^ range->bytes[whole]) >> (8 - rest) == 0);
}

static bool test(const struct dw_value *values, enum dw_function function)
{
    static const struct dw_ip loopback[] = { { { 127 }, 8, false }, { { [15] = 1 }, 128, true } };
    static const struct dw_ip multicast[] = { { { 224 }, 4, false }, { { 0xff }, 8, true } };
    switch (function) {
    case DW_FN_CONTAINS:
        return dw_set_contains(values[0], values[1]);
    case DW_FN_CONTAINS_ALL:
        return !some_item(values[1], values[0], false);
    case DW_FN_CONTAINS_ANY:
        return values[0].len < values[1].len ? some_item(values[0], values[1], true)
                                             : some_item(values[1], values[0], true);
    case DW_FN_IS_EMPTY:
        return values[0].len == 0;
    case DW_FN_LESS_THAN:
        return values[0].number < values[1].number;
    case DW_FN_LESS_THAN_OR_EQUAL:
        return values[0].number <= values[1].number;
    case DW_FN_GREATER_THAN:
        return values[0].number > values[1].number;
    case DW_FN_GREATER_THAN_OR_EQUAL:
        return values[0].number >= values[1].number;
    case DW_FN_IS_IPV4:
        return !values[0].ip->v6;
    case DW_FN_IS_IPV6:
        return values[0].ip->v6;
    case DW_FN_IS_LOOPBACK:
        return in_range(values[0].ip, &loopback[values[0].ip->v6]);
    case DW_FN_IS_MULTICAST:
        return in_range(values[0].ip, &multicast[values[0].ip->v6]);
    default:
        return in_range(values[0].ip, values[1].ip);
    }
}

static bool shift_time(struct dw_vm *vm, struct dw_value *values, enum dw_function function)
{
    int64_t time = values[0].number, time_of_day = (time % DAY + DAY) % DAY;
    struct dw_value result = { .kind = DW_DATETIME };
    bool overflow = false;
    if (function == DW_FN_OFFSET) {
        overflow = __builtin_add_overflow(time, values[1].number, &result.number);
    } else if (function == DW_FN_TO_DATE) {
        overflow = __builtin_sub_overflow(time, time_of_day, &result.number);
    } else if (function == DW_FN_DURATION_SINCE) {
        result.kind = DW_DURATION;
        overflow = __builtin_sub_overflow(time, values[1].number, &result.number);
    } else {
        result = (struct dw_value){ .kind = DW_DURATION, .number = time_of_day };
    }
    values[0] = result;
    return !overflow || dw_vm_fail(vm, "overflow in `%s`", dw_function_info[function].name);
}

bool dw_vm_call(struct dw_vm *vm, struct dw_value *values, enum dw_function function)
{
    static const enum dw_kind constructed[DW_FUNCTION_COUNT] = {
        [DW_FN_DECIMAL] = DW_DECIMAL,
        [DW_FN_IP] = DW_IP,
        [DW_FN_DATETIME] = DW_DATETIME,
        [DW_FN_DURATION] = DW_DURATION,
    };
    static const int64_t units[DW_FUNCTION_COUNT] = {
        [DW_FN_TO_MILLISECONDS] = 1, [DW_FN_TO_SECONDS] = SECOND, [DW_FN_TO_MINUTES] = MINUTE,
        [DW_FN_TO_HOURS] = HOUR,     [DW_FN_TO_DAYS] = DAY,
    };
    const enum dw_kind *kinds = operand_kinds[function];
    if (!dw_vm_expect(vm, values[0], kinds[0]) ||
        (kinds[1] != DW_NULL && !dw_vm_expect(vm, values[1], kinds[1])))
        return false;
    if (kinds[0] == DW_STRING)
        return construct(vm, values, constructed[function]);
    if (kinds[0] == DW_ENTITY)
        return dw_vm_tag(vm, values, function);
    if (kinds[0] == DW_DATETIME)
        return shift_time(vm, values, function);
    if (units[function])
        values[0] = dw_long(values[0].number / units[function]);
    else
        values[0] = dw_bool(test(values, function));
    return true;
}
