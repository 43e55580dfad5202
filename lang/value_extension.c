// The text forms of Cedar's extension types: decimal, ip, datetime and duration.
#include "lang/value.h"

#include <arpa/inet.h>

enum { DECIMAL_PLACES = 4, ADDRESS_TEXT_MAX = 43 };

// Wide enough that no sum of in-range parts overflows before the one final check.
__extension__ typedef __int128 wide;

static bool skip(struct dw_str *in, const char *text)
{
    struct dw_str wanted = dw_str_of(text), taken;
    return dw_str_starts(*in, wanted) && dw_str_take(in, wanted.len, &taken);
}

// Returns how many digits it read. A number beyond 64 bits stays beyond them.
static size_t take_digits(struct dw_str *in, size_t most, wide *number)
{
    size_t count = 0;
    *number = 0;
    for (; count < in->len && count < most; count++) {
        if (in->data[count] < '0' || in->data[count] > '9')
            break;
        if (*number <= UINT64_MAX)
            *number = *number * 10 + (in->data[count] - '0');
    }
    struct dw_str taken;
    dw_str_take(in, count, &taken);
    return count;
}

// Exactly `digits` digits, for a number of at most `most`.
static bool take_field(struct dw_str *in, size_t digits, int most, int *out)
{
    wide number;
    if (take_digits(in, digits, &number) != digits || number > most)
        return false;
    *out = (int)number;
    return true;
}

static bool narrow(wide magnitude, bool negative, int64_t *out)
{
    wide number = negative ? -magnitude : magnitude;
    *out = (int64_t)number;
    return number >= INT64_MIN && number <= INT64_MAX;
}

static bool parse_decimal(struct dw_str in, int64_t *out)
{
    bool negative = skip(&in, "-");
    wide whole, fraction;
    if (!take_digits(&in, SIZE_MAX, &whole) || !skip(&in, "."))
        return false;
    size_t places = take_digits(&in, DECIMAL_PLACES, &fraction);
    if (places == 0 || in.len)
        return false;
    for (; places < DECIMAL_PLACES; places++)
        fraction *= 10;
    return narrow(whole * 10000 + fraction, negative, out);
}

static bool parse_duration(struct dw_str in, int64_t *out)
{
    static const struct {
        char name[3];
        int64_t milliseconds;
    } units[] = { { "d", 86400000 }, { "h", 3600000 }, { "m", 60000 }, { "s", 1000 }, { "ms", 1 } };

    bool negative = skip(&in, "-");
    wide total = 0;
    size_t unit = 0;
    do {
        wide amount;
        if (!take_digits(&in, SIZE_MAX, &amount))
            return false;
        if (dw_str_starts(in, DW_STR("ms")) && unit < DW_COUNT(units))
            unit = DW_COUNT(units) - 1;
        while (unit < DW_COUNT(units) && !skip(&in, units[unit].name))
            unit++;
        if (unit == DW_COUNT(units))
            return false;
        total += amount * units[unit++].milliseconds;
    } while (in.len);
    return narrow(total, negative, out);
}

// Days since 1970, in the Gregorian calendar.
static bool take_date(struct dw_str *in, int64_t *days)
{
    static const int month_start[] = { 0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365 };
    enum { DAYS_BEFORE_1970 = 719528 };

    int year, month, day;
    if (!take_field(in, 4, 9999, &year) || !skip(in, "-") || !take_field(in, 2, 12, &month) ||
        !skip(in, "-") || !take_field(in, 2, 31, &day) || month < 1 || day < 1)
        return false;
    bool leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    if (day > month_start[month] - month_start[month - 1] + (leap && month == 2))
        return false;
    int earlier_leap_years = (year + 3) / 4 - (year + 99) / 100 + (year + 399) / 400;
    *days = year * 365 + earlier_leap_years + month_start[month - 1] + (leap && month > 2) + day -
            1 - DAYS_BEFORE_1970;
    return true;
}

// `Thh:mm:ss[.SSS]` and `Z` or `±hhmm`, as milliseconds after midnight UTC.
static bool take_time(struct dw_str *in, int64_t *out)
{
    int hour, minute, second, millisecond = 0;
    if (!skip(in, "T") || !take_field(in, 2, 23, &hour) || !skip(in, ":") ||
        !take_field(in, 2, 59, &minute) || !skip(in, ":") || !take_field(in, 2, 59, &second))
        return false;
    if (skip(in, ".") && !take_field(in, 3, 999, &millisecond))
        return false;
    int east = 0;
    if (!skip(in, "Z")) {
        bool ahead = skip(in, "+");
        int hours, minutes;
        if ((!ahead && !skip(in, "-")) || !take_field(in, 2, 23, &hours) ||
            !take_field(in, 2, 59, &minutes))
            return false;
        east = (hours * 60 + minutes) * (ahead ? 1 : -1);
    }
    *out = ((hour * 60 + minute - east) * 60 + second) * 1000 + millisecond;
    return true;
}

static bool parse_datetime(struct dw_str in, int64_t *out)
{
    int64_t days, time = 0;
    if (!take_date(&in, &days) || (in.len && !take_time(&in, &time)))
        return false;
    *out = days * 86400000 + time;
    return in.len == 0;
}

static bool parse_ip(struct dw_str in, struct dw_ip *ip)
{
    if (in.len == 0 || in.len > ADDRESS_TEXT_MAX || memchr(in.data, '\0', in.len))
        return false;
    char address[ADDRESS_TEXT_MAX + 1] = { 0 };
    memcpy(address, in.data, in.len);
    char *slash = strchr(address, '/');
    if (slash)
        *slash = '\0';

    *ip = (struct dw_ip){ .v6 = strchr(address, ':') != NULL };
    ip->prefix = ip->v6 ? 128 : 32;
    // Cedar has no IPv4 tail in an IPv6 address.
    if ((ip->v6 && strchr(address, '.')) ||
        inet_pton(ip->v6 ? AF_INET6 : AF_INET, address, ip->bytes) != 1)
        return false;
    if (!slash)
        return true;

    struct dw_str rest = dw_str_of(slash + 1);
    wide prefix;
    size_t digits = take_digits(&rest, 3, &prefix);
    if (digits == 0 || rest.len || prefix > ip->prefix || (digits > 1 && slash[1] == '0'))
        return false;
    ip->prefix = (uint8_t)prefix;
    return true;
}

bool dw_extension_parse(enum dw_kind kind, struct dw_str text, struct dw_ip *ip,
                        struct dw_value *out)
{
    *out = (struct dw_value){ .kind = kind };
    switch (kind) {
    case DW_DECIMAL:
        return parse_decimal(text, &out->number);
    case DW_DATETIME:
        return parse_datetime(text, &out->number);
    case DW_DURATION:
        return parse_duration(text, &out->number);
    case DW_IP:
        out->ip = ip;
        return parse_ip(text, ip);
    default:
        return false;
    }
}

const char *dw_extension_function(enum dw_kind kind)
{
    static const char *const names[] = {
        [DW_DECIMAL] = "decimal",
        [DW_DATETIME] = "datetime",
        [DW_DURATION] = "duration",
        [DW_IP] = "ip",
    };
    return names[kind];
}

enum dw_kind dw_extension_kind(struct dw_str function)
{
    for (enum dw_kind kind = DW_DECIMAL; kind <= DW_IP; kind++) {
        if (dw_str_is(function, dw_extension_function(kind)))
            return kind;
    }
    return DW_NULL;
}
