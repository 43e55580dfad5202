// TOML's booleans, numbers, dates and times.
#include <locale.h>
#include <math.h>

#include "config/toml/parser.h"

static const char *without_underscores(struct dw_toml_parser *parser, const char *start)
{
    dw_buf_clear(&parser->scratch);
    for (const char *at = start; at < parser->at; at++) {
        if (*at != '_')
            dw_buf_add_char(&parser->scratch, *at);
    }
    return parser->scratch.failed ? NULL : dw_buf_text(&parser->scratch);
}

static bool finish_integer(struct dw_toml_parser *parser, struct dw_toml *node, const char *start,
                           int base)
{
    const char *digits = without_underscores(parser, base == 10 ? start : start + 2);
    if (!digits)
        return dw_fail_memory(parser->err);
    errno = 0;
    node->kind = DW_TOML_INTEGER;
    node->integer = strtoll(digits, NULL, base);
    return errno == 0 || dw_toml_refuse(parser, dw_toml_span_from(parser, start),
                                        "the number does not fit in 64 bits");
}

static bool finish_float(struct dw_toml_parser *parser, struct dw_toml *node, const char *start)
{
    const char *digits = without_underscores(parser, start);
    locale_t plain = digits ? newlocale(LC_ALL_MASK, "C", NULL) : NULL;
    if (!plain)
        return dw_fail_memory(parser->err);
    node->kind = DW_TOML_FLOAT;
    node->real = strtod_l(digits, NULL, plain);
    freelocale(plain);
    return true;
}

static bool day_exists(const char *date)
{
    static const int lengths[] = { 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31 };
    long year = strtol(date, NULL, 10);
    long month = strtol(date + 5, NULL, 10);
    int day = (date[8] - '0') * 10 + (date[9] - '0');
    bool leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    return day <= lengths[month - 1] + (month == 2 && leap);
}

static bool finish_time(struct dw_toml_parser *parser, struct dw_toml *node, const char *start,
                        enum dw_toml_kind kind)
{
    if (kind != DW_TOML_LOCAL_TIME && !day_exists(start))
        return dw_toml_refuse(parser, dw_toml_span_from(parser, start), "no such date");
    node->kind = kind;
    node->text.len = (size_t)(parser->at - start);
    node->text.data = dw_arena_copy(parser->arena, (struct dw_str){ start, node->text.len });
    return node->text.data || dw_fail_memory(parser->err);
}

static bool finish_bool(struct dw_toml *node, bool truth)
{
    node->kind = DW_TOML_BOOL;
    node->truth = truth;
    return true;
}

bool dw_toml_scan_scalar(struct dw_toml_parser *parser, struct dw_toml *node)
{
    const char *start = parser->at;
    const char *marker = NULL;
    /*!re2c
    re2c:yyfill:enable = 0;
    re2c:define:YYCTYPE = char;
    re2c:define:YYCURSOR = "parser->at";
    re2c:define:YYMARKER = marker;

    digit = [0-9];
    digits = digit ("_"? digit)*;
    whole = [+-]? ("0" | [1-9] ("_"? digit)*);
    exponent = [eE] [+-]? digits;
    hour = [01] digit | "2" [0-3];
    minute = [0-5] digit;
    date = digit{4} "-" ("0" [1-9] | "1" [0-2]) "-" ("0" [1-9] | [12] digit | "3" [01]);
    time = hour ":" minute ":" (minute | "60") ("." digit+)?;
    zone = [Zz] | [+-] hour ":" minute;

    "true"                  { return finish_bool(node, true); }
    "false"                 { return finish_bool(node, false); }
    whole                   { return finish_integer(parser, node, start, 10); }
    "0x" [0-9a-fA-F] ("_"? [0-9a-fA-F])* { return finish_integer(parser, node, start, 16); }
    "0o" [0-7] ("_"? [0-7])* { return finish_integer(parser, node, start, 8); }
    "0b" [01] ("_"? [01])*  { return finish_integer(parser, node, start, 2); }
    whole (exponent | "." digits exponent?) | [+-]? ("inf" | "nan") {
        return finish_float(parser, node, start);
    }
    date [Tt ] time zone    { return finish_time(parser, node, start, DW_TOML_DATETIME); }
    date [Tt ] time         { return finish_time(parser, node, start, DW_TOML_LOCAL_DATETIME); }
    date                    { return finish_time(parser, node, start, DW_TOML_LOCAL_DATE); }
    time                    { return finish_time(parser, node, start, DW_TOML_LOCAL_TIME); }
    [0-9a-zA-Z_+.:/~-]+ {
        return dw_toml_refuse(parser, dw_toml_span_from(parser, start),
                              "not a valid value\ntext needs quotes");
    }
    * {
        parser->at = start;
        return dw_toml_expected(parser, "a value");
    }
    */
}
