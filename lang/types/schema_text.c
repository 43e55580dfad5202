// Reads Cedar's human schema syntax.
#include "lang/types/draft.h"

struct reader {
    struct dw_scanner in;
    struct dw_draft *draft;
    struct dw_str space;
    struct dw_references spaces;
    size_t depth;
};

static bool read_type(struct reader *reader, struct dw_draft_type **out);

// Annotations mean nothing to validation, so they are only checked.
static bool skip_annotations(struct dw_scanner *in)
{
    enum { ANNOTATIONS_MAX = 64 };
    struct dw_str names[ANNOTATIONS_MAX], value;
    for (size_t count = 0; dw_scan_peek(in) == '@'; count++) {
        size_t start = in->at;
        dw_scan_accept(in, "@");
        if (count == ANNOTATIONS_MAX)
            return dw_scan_reject(in, start, "more than %d annotations", ANNOTATIONS_MAX);
        if (!dw_scan_name(in, "an annotation's name", &names[count]))
            return false;
        for (size_t i = 0; i < count; i++) {
            if (dw_str_equal(names[i], names[count]))
                return dw_scan_reject(in, start, "`@%.*s` is given twice", DW_STR_ARGS(names[i]));
        }
        if (dw_scan_accept(in, "(") && !(dw_scan_string(in, &value) && dw_scan_expect(in, ")")))
            return false;
    }
    return true;
}

static bool read_free_name(struct dw_scanner *in, const char *what, struct dw_str *out)
{
    size_t start = dw_scan_start(in);
    return dw_scan_name(in, what, out) &&
           (dw_is_free_name(*out) ||
            dw_scan_reject(in, start, "`%.*s` is a reserved word", DW_STR_ARGS(*out)));
}

static bool read_name_or_string(struct dw_scanner *in, const char *what, struct dw_str *out)
{
    return dw_scan_peek(in) == '"' ? dw_scan_string(in, out) : read_free_name(in, what, out);
}

static bool read_type_reference(struct dw_scanner *in, struct dw_reference *out)
{
    return dw_scan_path(in, "a type", &out->name);
}

static bool read_action_reference(struct dw_scanner *in, struct dw_reference *out)
{
    if (dw_scan_peek(in) == '"')
        return dw_scan_string(in, &out->id);
    if (!dw_scan_path(in, "an action", &out->name))
        return false;
    if (dw_scan_accept(in, "::"))
        return dw_scan_string(in, &out->id);
    if (!dw_is_identifier(out->name))
        return dw_scan_expected(in, "`::` and the action's name in quotes");
    *out = (struct dw_reference){ .id = out->name };
    return true;
}

static bool read_entity_name(struct dw_scanner *in, struct dw_reference *out)
{
    return read_free_name(in, "the entity type's name", &out->name);
}

static bool read_action_name(struct dw_scanner *in, struct dw_reference *out)
{
    return read_name_or_string(in, "the action's name", &out->name);
}

typedef bool item_reader(struct dw_scanner *in, struct dw_reference *out);

static bool read_item(struct dw_scanner *in, item_reader *read, struct dw_references *list)
{
    struct dw_reference *item = DW_PUSH(in->arena, list->items, list->count);
    if (!item)
        return dw_reject_memory(in->diags);
    size_t start = dw_scan_start(in);
    if (!read(in, item))
        return false;
    item->span = dw_scan_span(in, start);
    return true;
}

static bool read_items(struct dw_scanner *in, item_reader *read, struct dw_references *list)
{
    do {
        if (!read_item(in, read, list))
            return false;
    } while (dw_scan_accept(in, ","));
    return true;
}

// One item, or any number in brackets.
static bool read_list(struct dw_scanner *in, item_reader *read, struct dw_references *list)
{
    if (!dw_scan_accept(in, "["))
        return read_item(in, read, list);
    return dw_scan_accept(in, "]") || (read_items(in, read, list) && dw_scan_expect(in, "]"));
}

static bool read_attributes(struct reader *reader, struct dw_draft_type *record)
{
    struct dw_scanner *in = &reader->in;
    while (!dw_scan_accept(in, "}")) {
        struct dw_draft_attribute *attribute =
            DW_PUSH(in->arena, record->attributes, record->attribute_count);
        if (!attribute)
            return dw_reject_memory(in->diags);
        if (!skip_annotations(in) || !read_name_or_string(in, "an attribute", &attribute->name))
            return false;
        attribute->optional = dw_scan_accept(in, "?");
        if (!dw_scan_expect(in, ":") || !read_type(reader, &attribute->type))
            return false;
        if (!dw_scan_accept(in, ","))
            return dw_scan_accept(in, "}") || dw_scan_expected(in, "`,` or `}`");
    }
    return true;
}

static bool read_type_parts(struct reader *reader, struct dw_draft_type *type)
{
    struct dw_scanner *in = &reader->in;
    if (dw_scan_accept(in, "{")) {
        type->form = DW_DRAFT_RECORD;
        return read_attributes(reader, type);
    }
    if (!read_type_reference(in, &type->reference))
        return false;
    if (!dw_str_is(type->reference.name, "Set") || !dw_scan_accept(in, "<"))
        return true;
    type->form = DW_DRAFT_SET;
    return read_type(reader, &type->element) && dw_scan_expect(in, ">");
}

static bool read_type(struct reader *reader, struct dw_draft_type **out)
{
    struct dw_scanner *in = &reader->in;
    size_t start = dw_scan_start(in);
    if (++reader->depth > DW_NESTING_MAX)
        return dw_scan_reject(in, start, "types nest more than %d deep", DW_NESTING_MAX);
    *out = DW_NEW(in->arena, struct dw_draft_type);
    if (!*out)
        return dw_reject_memory(in->diags);
    if (!read_type_parts(reader, *out))
        return false;
    (*out)->reference.span = dw_scan_span(in, start);
    reader->depth--;
    return true;
}

static bool read_enum(struct dw_scanner *in, struct dw_value *out)
{
    struct dw_value *ids = NULL;
    size_t count = 0;
    if (!dw_scan_expect(in, "["))
        return false;
    do {
        struct dw_value *id = DW_PUSH(in->arena, ids, count);
        struct dw_str text;
        if (!id)
            return dw_reject_memory(in->diags);
        if (!dw_scan_string(in, &text))
            return false;
        *id = dw_string(text);
    } while (dw_scan_accept(in, ","));
    *out = dw_set(ids, count);
    return dw_scan_expect(in, "]");
}

static bool read_entity(struct reader *reader, struct dw_declaration *entity)
{
    struct dw_scanner *in = &reader->in;
    if (dw_scan_accept(in, "enum"))
        return read_enum(in, &entity->ids);
    if (dw_scan_accept(in, "in") && !read_list(in, read_type_reference, &entity->parents))
        return false;
    if (dw_scan_accept(in, "=") && dw_scan_peek(in) != '{')
        return dw_scan_expected(in, "`{`");
    if (dw_scan_peek(in) == '{' && !read_type(reader, &entity->type))
        return false;
    return !dw_scan_accept(in, "tags") || read_type(reader, &entity->tags);
}

static bool read_applies_to_part(struct reader *reader, struct dw_declaration *action)
{
    struct dw_scanner *in = &reader->in;
    size_t start = dw_scan_start(in);
    if (dw_scan_accept(in, "context")) {
        if (action->type)
            return dw_scan_reject(in, start, "the context is given twice");
        return dw_scan_expect(in, ":") && read_type(reader, &action->type);
    }
    bool principal = dw_scan_accept(in, "principal");
    if (!principal && !dw_scan_accept(in, "resource"))
        return dw_scan_expected(in, "`principal`, `resource` or `context`");
    const char *role = principal ? "principal" : "resource";
    struct dw_references *types = principal ? &action->principals : &action->resources;
    if (types->count)
        return dw_scan_reject(in, start, "the %s is given twice", role);
    return dw_scan_expect(in, ":") && read_list(in, read_type_reference, types) &&
           (types->count || dw_scan_reject(in, start, "the %s needs at least one type", role));
}

static bool read_applies_to(struct reader *reader, size_t start, struct dw_declaration *action)
{
    struct dw_scanner *in = &reader->in;
    struct dw_span keyword = dw_scan_span(in, start);
    if (!dw_scan_expect(in, "{"))
        return false;
    do {
        if (!read_applies_to_part(reader, action))
            return false;
    } while (dw_scan_accept(in, ",") && dw_scan_peek(in) != '}');
    if (!dw_scan_accept(in, "}"))
        return dw_scan_expected(in, "`,` or `}`");
    return (action->principals.count && action->resources.count) ||
           dw_reject(in->diags, keyword, "`appliesTo` lacks its `%s`",
                     action->principals.count ? "resource" : "principal");
}

static bool read_action(struct reader *reader, struct dw_declaration *action)
{
    struct dw_scanner *in = &reader->in;
    size_t start = dw_scan_start(in);
    if (dw_scan_accept(in, "in")) {
        if (!read_list(in, read_action_reference, &action->parents))
            return false;
        if (action->parents.count == 0)
            return dw_scan_reject(in, start, "`in` needs at least one action");
    }
    start = dw_scan_start(in);
    if (dw_scan_accept(in, "appliesTo") && !read_applies_to(reader, start, action))
        return false;
    return !dw_scan_accept(in, "attributes") ||
           (dw_scan_expect(in, "{") && dw_scan_expect(in, "}"));
}

static bool read_declaration(struct reader *reader)
{
    struct dw_scanner *in = &reader->in;
    struct dw_declaration shared = { .space = reader->space };
    struct dw_references names = { 0 };
    size_t start = dw_scan_start(in);
    bool ok;
    if (dw_scan_accept(in, "entity")) {
        shared.kind = DW_DECLARE_ENTITY;
        ok = read_items(in, read_entity_name, &names) && read_entity(reader, &shared);
    } else if (dw_scan_accept(in, "action")) {
        shared.kind = DW_DECLARE_ACTION;
        ok = read_items(in, read_action_name, &names) && read_action(reader, &shared);
    } else if (dw_scan_accept(in, "type")) {
        ok = read_item(in, read_entity_name, &names) && dw_scan_expect(in, "=") &&
             read_type(reader, &shared.type);
    } else if (dw_scan_accept(in, "external")) {
        ok = dw_scan_reject(in, start,
                            "an `external` declaration cannot be validated against; "
                            "give its definition instead");
    } else {
        ok = dw_scan_expected(in, reader->space.len ? "`entity`, `action`, `type` or `}`"
                                                    : "`namespace`, `entity`, `action` or `type`");
    }
    if (!ok || !dw_scan_expect(in, ";"))
        return false;

    for (size_t i = 0; i < names.count; i++) {
        struct dw_declaration *one = DW_PUSH(in->arena, reader->draft->items, reader->draft->count);
        if (!one)
            return dw_reject_memory(in->diags);
        *one = shared;
        one->name = names.items[i].name;
        one->span = names.items[i].span;
    }
    return true;
}

static bool read_namespace(struct reader *reader)
{
    struct dw_scanner *in = &reader->in;
    if (!read_item(in, read_type_reference, &reader->spaces))
        return false;
    const struct dw_reference *space = &reader->spaces.items[reader->spaces.count - 1];
    if (!dw_is_type_name(space->name))
        return dw_reject(in->diags, space->span, "a namespace's name may not hold a reserved word");
    if (!dw_scan_expect(in, "{"))
        return false;
    reader->space = space->name;
    while (!dw_scan_accept(in, "}")) {
        if (!skip_annotations(in) || !read_declaration(reader))
            return false;
    }
    reader->space = (struct dw_str){ 0 };
    return true;
}

static int compare_references(const void *a, const void *b)
{
    const struct dw_reference *left = a, *right = b;
    int order = dw_str_compare(left->name, right->name);
    return order ? order : (left->span.start > right->span.start ? 1 : -1);
}

bool dw_draft_read_text(struct dw_draft *draft, const struct dw_source *source)
{
    struct reader reader = { .in = dw_scanner_of(draft->arena, source, draft->diags),
                             .draft = draft };
    while (!dw_scan_at_end(&reader.in)) {
        if (!skip_annotations(&reader.in) ||
            !(dw_scan_accept(&reader.in, "namespace") ? read_namespace(&reader)
                                                      : read_declaration(&reader)))
            return false;
    }
    struct dw_reference *spaces = reader.spaces.items;
    if (reader.spaces.count > 1)
        qsort(spaces, reader.spaces.count, sizeof(*spaces), compare_references);
    for (size_t i = 1; i < reader.spaces.count; i++) {
        if (dw_str_equal(spaces[i - 1].name, spaces[i].name))
            return dw_reject(draft->diags, spaces[i].span, "namespace `%.*s` is declared twice",
                             DW_STR_ARGS(spaces[i].name));
    }
    return true;
}
