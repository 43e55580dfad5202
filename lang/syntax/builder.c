// Limits, names and literals, which every part of the builder needs.
#include "lang/syntax/builder.h"

#include "lang/syntax/lexical.h"
#include "lang/syntax/token.h"

// A step is one node, or this much of its text: a macro can repeat a long string too.
enum { STEPS_MAX = 4000000, BYTES_PER_STEP = 16 };

void dw_build_error(struct dw_builder *builder, struct dw_place place, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    dw_diag_vadd(builder->diags, DW_SEVERITY_ERROR, NULL, dw_place_span(builder, place), format,
                 args);
    va_end(args);
    builder->failed = true;
}

bool dw_build_step(struct dw_builder *builder, struct dw_place place)
{
    const struct dw_node *node = place.node;
    builder->steps++;
    if (!node->first || node->kind == DW_NODE_UID)
        builder->steps += (node->range.end - node->range.start) / BYTES_PER_STEP;
    if (builder->diags->errors >= DW_DIAGS_MAX)
        builder->stopped = true;
    if (!builder->stopped && (builder->steps > STEPS_MAX || builder->arena->failed)) {
        builder->stopped = true;
        dw_build_error(builder, place.call ? (struct dw_place){ .node = place.call } : place,
                       "the policy is too large, counting its macros as expanded");
    }
    builder->failed |= builder->stopped;
    return !builder->stopped;
}

bool dw_build_enter(struct dw_builder *builder, struct dw_place place)
{
    if (!dw_build_step(builder, place))
        return false;
    if (builder->depth < DW_DEPTH_MAX) {
        builder->depth++;
        return true;
    }
    if (!builder->failed) {
        dw_build_error(builder, place, "this is nested more than %d levels deep", DW_DEPTH_MAX);
        dw_diag_help(builder->diags, "chains of `&&` or `||`, and lists, may be of any length");
    }
    return false;
}

struct dw_str dw_build_string(struct dw_builder *builder, struct dw_place string)
{
    struct dw_str text = DW_STR("");
    if (!dw_build_step(builder, string) ||
        !dw_string_decode(builder->arena, dw_written_span(builder, string), &text, builder->diags))
        builder->failed = true;
    return text;
}

struct dw_pattern dw_build_pattern(struct dw_builder *builder, struct dw_place string)
{
    struct dw_pattern pattern = { 0 };
    if (!dw_build_step(builder, string) ||
        !dw_pattern_decode(builder->arena, dw_written_span(builder, string), &pattern,
                           builder->diags))
        builder->failed = true;
    return pattern;
}

int64_t dw_build_number(struct dw_builder *builder, struct dw_place number, bool negative)
{
    if (!dw_build_step(builder, number))
        return 0;
    struct dw_str digits = dw_place_text(builder, number);
    int64_t value = 0;
    for (size_t i = 0; i < digits.len && digits.data[i] >= '0' && digits.data[i] <= '9'; i++) {
        int digit = digits.data[i] - '0';
        if (__builtin_mul_overflow(value, 10, &value) ||
            __builtin_add_overflow(value, negative ? -digit : digit, &value)) {
            dw_build_error(builder, number, "this number does not fit in 64 bits");
            dw_diag_help(builder->diags, "the largest is %lld", (long long)INT64_MAX);
            return 0;
        }
    }
    return value;
}

// Moves the next word of a dotted or qualified name to `word`.
static bool next_word(struct dw_span *rest, struct dw_str *word)
{
    while (rest->start < rest->end) {
        struct dw_token token = dw_token_scan(rest->source->text, rest->start);
        rest->start = token.end;
        if (token.is_word) {
            *word = dw_token_text(rest->source->text, token);
            return true;
        }
    }
    return false;
}

struct dw_names dw_build_names(struct dw_builder *builder, struct dw_place name)
{
    struct dw_names names = { 0 };
    struct dw_span rest = dw_written_span(builder, name);
    struct dw_str word;
    while (next_word(&rest, &word)) {
        struct dw_str *slot = DW_PUSH(builder->arena, names.items, names.count);
        if (!slot)
            break;
        *slot = word;
    }
    builder->steps += names.count;
    if (dw_build_step(builder, name) && names.count > DW_DEPTH_MAX)
        dw_build_error(builder, name, "this path has more than %d parts", DW_DEPTH_MAX);
    return names;
}

struct dw_str dw_build_path(struct dw_builder *builder, struct dw_place name)
{
    struct dw_str text = dw_place_text(builder, name), word;
    if (!dw_build_step(builder, name))
        return DW_STR("");
    size_t plain = 0;
    while (plain < text.len && text.data[plain] >= '0')
        plain++;
    if (plain == text.len)
        return text;

    dw_autobuf struct dw_buf joined = { 0 };
    struct dw_span rest = dw_written_span(builder, name);
    while (next_word(&rest, &word))
        dw_buf_printf(&joined, "%s%.*s", joined.len ? "::" : "", DW_STR_ARGS(word));
    const char *copy = dw_arena_copy(builder->arena, dw_buf_str(&joined));
    builder->arena->failed |= joined.failed;
    return copy ? (struct dw_str){ copy, joined.len } : DW_STR("");
}

struct dw_str dw_build_type(struct dw_builder *builder, struct dw_place name)
{
    struct dw_str type = dw_build_path(builder, name), rest = type, part;
    while (dw_str_split(&rest, ':', &part)) {
        if (part.len > 0 && part.data[0] >= '_' && dw_is_reserved_word(part)) {
            dw_build_error(builder, name, "`%.*s` is reserved, and cannot name a type",
                           DW_STR_ARGS(part));
            break;
        }
    }
    return type;
}

struct dw_uid dw_build_uid(struct dw_builder *builder, struct dw_place uid)
{
    struct dw_str type = dw_build_type(builder, dw_beside(uid, uid.node->first));
    return (struct dw_uid){ type, dw_build_string(builder, dw_beside(uid, uid.node->last)) };
}

struct dw_value dw_build_literal(struct dw_builder *builder, struct dw_place literal)
{
    switch (literal.node->kind) {
    case DW_NODE_BOOL:
        return dw_bool(literal.node->detail);
    case DW_NODE_NUMBER:
        return dw_long(dw_build_number(builder, literal, false));
    case DW_NODE_NEGATE:
        return dw_long(dw_build_number(builder, dw_beside(literal, literal.node->first), true));
    case DW_NODE_STRING:
        return dw_string(dw_build_string(builder, literal));
    default: {
        struct dw_uid *uid = DW_NEW(builder->arena, struct dw_uid);
        if (uid)
            *uid = dw_build_uid(builder, literal);
        return dw_entity(uid);
    }
    }
}

static int compare_names(const void *left, const void *right)
{
    const struct dw_str *a = *(const struct dw_str *const *)left;
    const struct dw_str *b = *(const struct dw_str *const *)right;
    int order = dw_str_compare(*a, *b);
    return order ? order : (a > b) - (a < b);
}

size_t dw_build_find_repeat(struct dw_builder *builder, struct dw_names names)
{
    if (names.count < 2)
        return names.count;
    dw_autofree const struct dw_str **sorted = calloc(names.count, sizeof *sorted);
    if (!sorted) {
        builder->arena->failed = true;
        return names.count;
    }
    for (size_t i = 0; i < names.count; i++)
        sorted[i] = &names.items[i];
    qsort(sorted, names.count, sizeof *sorted, compare_names);
    for (size_t i = 1; i < names.count; i++) {
        if (dw_str_equal(*sorted[i - 1], *sorted[i]))
            return (size_t)(sorted[i] - names.items);
    }
    return names.count;
}
