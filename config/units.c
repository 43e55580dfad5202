#include "config/units.h"

#include <ctype.h>
#include <strings.h>

// Far above any real amount, and low enough for a caller to turn seconds into nanoseconds.
#define MOST_BYTES (UINT64_C(1) << 60)
#define MOST_SECONDS (UINT64_C(1) << 32)

struct unit {
    const char *names; // Separated by spaces.
    uint64_t size;
};

static const struct unit byte_units[] = {
    { "b", 1 },
    { "k kb kib", UINT64_C(1) << 10 },
    { "m mb mib", UINT64_C(1) << 20 },
    { "g gb gib", UINT64_C(1) << 30 },
    { "t tb tib", UINT64_C(1) << 40 },
    { NULL, 0 },
};

static const struct unit time_units[] = {
    { "s sec second seconds", 1 },
    { "m min minute minutes", 60 },
    { "h hour hours", 3600 },
    { "d day days", 86400 },
    { NULL, 0 },
};

// Returns 0 for a unit that is unknown.
static uint64_t unit_size(const struct unit *units, const char *word, size_t len)
{
    for (; units->names; units++) {
        struct dw_str names = dw_str_of(units->names);
        for (struct dw_str name; dw_str_split(&names, ' ', &name);) {
            if (name.len == len && strncasecmp(name.data, word, len) == 0)
                return units->size;
        }
    }
    return 0;
}

// Reads one number and its unit, which only a number that stands `alone` may lack.
static bool take_amount(const char **text, const struct unit *units, bool alone, uint64_t *amount)
{
    const char *at = *text;
    uint64_t digits = 0;
    uint64_t divisor = 1;
    bool fraction = false;
    if (!isdigit((unsigned char)*at))
        return false;
    for (; isdigit((unsigned char)*at); at++) {
        if (digits > MOST_BYTES || divisor > MOST_BYTES)
            return false;
        digits = digits * 10 + (uint64_t)(*at - '0');
        divisor *= fraction ? 10 : 1;
        if (!fraction && at[1] == '.' && isdigit((unsigned char)at[2])) {
            fraction = true;
            at++;
        }
    }
    at += strspn(at, " ");
    size_t len = 0;
    while (isalpha((unsigned char)at[len]))
        len++;
    uint64_t size = alone && *at == '\0' ? 1 : unit_size(units, at, len);
    if (size == 0 || __builtin_mul_overflow(digits, size, &digits))
        return false;
    *amount = digits / divisor + (digits % divisor != 0);
    *text = at + len + strspn(at + len, " ");
    return true;
}

bool dw_parse_bytes(const char *text, uint64_t *bytes)
{
    return take_amount(&text, byte_units, true, bytes) && *text == '\0' && *bytes <= MOST_BYTES;
}

bool dw_parse_seconds(const char *text, uint64_t *seconds)
{
    const char *start = text;
    *seconds = 0;
    do {
        uint64_t part = 0;
        if (!take_amount(&text, time_units, text == start, &part) || part > MOST_SECONDS - *seconds)
            return false;
        *seconds += part;
    } while (*text != '\0');
    return true;
}

bool dw_parse_port(struct dw_str text, uint16_t *port)
{
    uint32_t number = 0;
    for (size_t i = 0; i < text.len && number <= UINT16_MAX; i++) {
        if (!isdigit((unsigned char)text.data[i]))
            return false;
        number = number * 10 + (uint32_t)(text.data[i] - '0');
    }
    *port = (uint16_t)number;
    return number >= 1 && number <= UINT16_MAX;
}
