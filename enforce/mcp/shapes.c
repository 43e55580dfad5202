#include "enforce/mcp/shapes.h"

#include <math.h>
#include <stdio.h>

#include "lang/types/schema.h"

enum { DEPTH_MAX = 24, SCHEMA_MAX = 16 << 20, STEPS_MAX = 1 << 24 };

enum form { OPAQUE, NOTHING, BOOLEAN, NUMBER, STRING, ARRAY, OBJECT, UNION };

// A schema with its references followed and a lone choice unwrapped.
struct shape {
    enum form form;
    const json_t *schema;
    const json_t *choices; // Of a union: schemas, or names of types.
    bool nullable;
    const struct shape *outer;
    const json_t *root;
    int depth;
};

static enum form form_named(const json_t *name)
{
    static const char *const names[] = {
        [NOTHING] = "null",  [BOOLEAN] = "boolean", [NUMBER] = "number",
        [STRING] = "string", [ARRAY] = "array",     [OBJECT] = "object"
    };
    const char *text = json_is_string(name) ? json_string_value(name) : "";
    for (enum form form = NOTHING; form <= OBJECT; form++) {
        if (strcmp(text, names[form]) == 0)
            return form;
    }
    return strcmp(text, "integer") == 0 ? NUMBER : OPAQUE;
}

static enum form form_of(const json_t *json)
{
    static const enum form forms[] = {
        [JSON_OBJECT] = OBJECT,  [JSON_ARRAY] = ARRAY,  [JSON_STRING] = STRING,
        [JSON_INTEGER] = NUMBER, [JSON_REAL] = NUMBER,  [JSON_TRUE] = BOOLEAN,
        [JSON_FALSE] = BOOLEAN,  [JSON_NULL] = NOTHING,
    };
    return json ? forms[json_typeof(json)] : OPAQUE;
}

static const json_t *referent(const json_t *root, const json_t *schema)
{
    static const char *const homes[][2] = { { "#/$defs/", "$defs" },
                                            { "#/definitions/", "definitions" } };
    const char *reference = json_string_value(json_object_get(schema, "$ref"));
    const json_t *parts = json_object_get(schema, "allOf");
    for (size_t i = 0; reference && i < DW_COUNT(homes); i++) {
        if (strncmp(reference, homes[i][0], strlen(homes[i][0])) == 0)
            return json_object_get(json_object_get(root, homes[i][1]),
                                   reference + strlen(homes[i][0]));
    }
    return json_array_size(parts) == 1 ? json_array_get(parts, 0) : NULL;
}

// The one choice that is not null, if there is just one.
static const json_t *lone_choice(struct shape *shape)
{
    const json_t *lone = NULL;
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(shape->choices); i++) {
        const json_t *choice = json_array_get(shape->choices, i);
        if (form_named(json_is_string(choice) ? choice : json_object_get(choice, "type")) ==
            NOTHING)
            shape->nullable = true;
        else
            lone = count++ ? NULL : choice;
    }
    return lone;
}

static enum form implied_form(const json_t *schema)
{
    const json_t *values = json_object_get(schema, "enum");
    enum form form = form_of(values ? json_array_get(values, 0) : json_object_get(schema, "const"));
    for (size_t i = 1; i < json_array_size(values); i++)
        form = form_of(json_array_get(values, i)) == form ? form : OPAQUE;
    return json_object_get(schema, "properties") ? OBJECT : form;
}

// Takes one step towards the shape's form. False once it is known.
static bool narrow(struct shape *shape)
{
    const json_t *schema = shape->schema, *type = json_object_get(schema, "type");
    const json_t *any = json_object_get(schema, "anyOf"), *next = NULL;
    shape->choices = type ? type : any ? any : json_object_get(schema, "oneOf");
    shape->form = type ? form_named(type) : implied_form(schema);
    if (json_is_array(shape->choices) && shape->form != OBJECT) {
        next = lone_choice(shape);
        shape->form = next ? form_named(next) : UNION;
    } else if (!type) {
        next = referent(shape->root, schema);
    }
    if (!json_is_object(next) || shape->form != OPAQUE)
        return false;
    shape->schema = next;
    return true;
}

// A type that holds itself is opaque from its second appearance.
static struct shape shape_of(const json_t *schema, const struct shape *outer)
{
    struct shape shape = { .schema = schema, .outer = outer };
    shape.root = outer ? outer->root : schema;
    shape.depth = outer ? outer->depth + 1 : 0;
    for (int steps = 0; steps < DEPTH_MAX && narrow(&shape);)
        steps++;
    for (const struct shape *above = outer; above; above = above->outer) {
        if (above->schema == shape.schema || shape.depth > DEPTH_MAX)
            shape.form = OPAQUE;
    }
    return shape;
}

static struct shape choice_of(const struct shape *shape, size_t index)
{
    const json_t *choice = json_array_get(shape->choices, index);
    struct shape named = *shape;
    named.form = form_named(choice);
    return json_is_string(choice) ? named : shape_of(choice, shape);
}

static struct shape item_of(const struct shape *array)
{
    bool tuple = json_object_get(array->schema, "prefixItems") != NULL;
    return shape_of(tuple ? NULL : json_object_get(array->schema, "items"), array);
}

static bool is_required(const struct shape *member, const char *name)
{
    const json_t *names = json_object_get(member->outer->schema, "required");
    for (size_t i = 0; !member->nullable && member->form > NOTHING && i < json_array_size(names);
         i++) {
        const char *listed = json_string_value(json_array_get(names, i));
        if (listed && strcmp(listed, name) == 0)
            return true;
    }
    return false;
}

static void print_type(struct dw_buf *out, const struct shape *shape);

static void print_attribute(struct dw_buf *out, const char *name, const struct shape *shape,
                            bool required, int depth)
{
    dw_buf_printf(out, "\n%*s", 2 * depth + 8, "");
    dw_attribute_name_print(out, dw_str_of(name));
    dw_buf_add_text(out, required ? ": " : "?: ");
    print_type(out, shape);
    dw_buf_add_char(out, ',');
}

static void print_record(struct dw_buf *out, const struct shape *shape)
{
    json_t *members = shape->form == OBJECT ? json_object_get(shape->schema, "properties") : NULL;
    size_t choices = shape->form == UNION ? json_array_size(shape->choices) : 0;
    const char *name;
    json_t *schema;
    dw_buf_add_char(out, '{');
    json_object_foreach (members, name, schema) {
        struct shape member = shape_of(schema, shape);
        print_attribute(out, name, &member, is_required(&member, name), shape->depth);
    }
    for (size_t i = 0; i < choices; i++) {
        char label[32];
        snprintf(label, sizeof label, "typeChoice%zu", i);
        struct shape choice = choice_of(shape, i);
        print_attribute(out, label, &choice, false, shape->depth);
    }
    if (choices > 0 || json_object_size(members) > 0)
        dw_buf_printf(out, "\n%*s", 2 * shape->depth + 6, "");
    dw_buf_add_char(out, '}');
}

static void print_type(struct dw_buf *out, const struct shape *shape)
{
    static const char *const names[] = {
        [BOOLEAN] = "Bool", [NUMBER] = "Long", [STRING] = "String"
    };
    if (out->failed)
        return;
    if (shape->form >= BOOLEAN && shape->form <= STRING) {
        dw_buf_add_text(out, names[shape->form]);
    } else if (shape->form == ARRAY) {
        struct shape item = item_of(shape);
        dw_buf_add_text(out, "Set<");
        print_type(out, &item);
        dw_buf_add_char(out, '>');
    } else {
        print_record(out, shape);
    }
}

static void print_action(struct dw_buf *out, const char *name, const json_t *tool)
{
    const json_t *output = json_object_get(tool, "outputSchema");
    struct shape shape = shape_of(json_object_get(tool, "inputSchema"), NULL);
    dw_buf_add_text(out, "  action ");
    dw_string_print(out, dw_str_of(name));
    dw_buf_add_text(out, " appliesTo {\n    principal: Box::Agent, resource: Box::Resource,\n"
                         "    context: {\n      input: ");
    print_record(out, &shape);
    dw_buf_add_text(out, ",\n      output?: { reply: String");
    if (json_is_object(output)) {
        shape = shape_of(output, NULL);
        dw_buf_add_text(out, ", structured?: ");
        print_type(out, &shape);
    }
    dw_buf_add_text(out, " },\n    },\n  };\n");
}

void dw_shapes_print(struct dw_buf *out, const char *namespace, const json_t *tools)
{
    const char *name;
    json_t *tool;
    out->limit = SCHEMA_MAX;
    dw_buf_printf(out, "namespace %s {\n", namespace);
    json_object_foreach ((json_t *)tools, name, tool)
        print_action(out, name, tool);
    dw_buf_add_text(out, "}\n");
}

struct converter {
    struct dw_arena *arena;
    struct dw_error *err;
    size_t steps;
};

static bool convert(struct converter *converter, const struct shape *shape, const json_t *json,
                    struct dw_value *out);

static bool convert_array(struct converter *converter, const struct shape *shape,
                          const json_t *json, struct dw_value *out)
{
    struct shape item = item_of(shape);
    struct dw_value *items = DW_NEW_ARRAY(converter->arena, struct dw_value, json_array_size(json));
    size_t count = 0;
    for (size_t i = 0; items && i < json_array_size(json); i++) {
        if (!convert(converter, &item, json_array_get(json, i), &items[count]))
            return false;
        count += items[count].kind != DW_NULL;
    }
    *out = dw_set(items, count);
    return true;
}

static bool convert_object(struct converter *converter, const struct shape *shape,
                           const json_t *json, struct dw_value *out)
{
    json_t *members = json_object_get(shape->schema, "properties"), *schema;
    struct dw_field *fields =
        DW_NEW_ARRAY(converter->arena, struct dw_field, json_object_size(members));
    size_t count = 0;
    const char *name;
    json_object_foreach (fields ? members : NULL, name, schema) {
        struct shape member = shape_of(schema, shape);
        struct dw_field *field = &fields[count++];
        field->name = dw_str_of(name);
        if (!convert(converter, &member, json_object_get(json, name), &field->value))
            return dw_fail_wrap(converter->err, "`%.100s`", name);
        if (field->value.kind == DW_NULL && is_required(&member, name))
            return dw_fail(converter->err, 0, "`%.100s` is missing", name);
    }
    *out = dw_record(fields, count);
    return true;
}

// Every choice that fits is filled in, so that a value cannot hide from a rule behind another.
static bool convert_union(struct converter *converter, const struct shape *shape,
                          const json_t *json, struct dw_value *out)
{
    size_t choices = json_array_size(shape->choices), count = 0;
    struct dw_field *fields = DW_NEW_ARRAY(converter->arena, struct dw_field, choices);
    for (size_t i = 0; fields && i < choices; i++) {
        struct shape choice = choice_of(shape, i);
        const char *label = dw_arena_printf(converter->arena, "typeChoice%zu", i);
        if (label && convert(converter, &choice, json, &fields[count].value))
            fields[count++].name = dw_str_of(label);
    }
    *out = dw_record(fields, count);
    return count > 0 || dw_fail(converter->err, 0, "it fits none of its types");
}

static bool convert(struct converter *converter, const struct shape *shape, const json_t *json,
                    struct dw_value *out)
{
    double real = json_real_value(json);
    *out = (struct dw_value){ 0 };
    converter->arena->failed |= ++converter->steps > STEPS_MAX;
    if (converter->arena->failed)
        return false;
    if (!json || json_is_null(json))
        return true;
    if (shape->form == UNION)
        return convert_union(converter, shape, json, out);
    if (shape->form != OPAQUE && shape->form != form_of(json))
        return dw_fail(converter->err, 0, "it is not of its declared type");
    if (shape->form == NUMBER && (floor(real) != real || fabs(real) >= 0x1p63))
        return dw_fail(converter->err, 0, "%g is not a whole number of 64 bits", real);
    if (shape->form == ARRAY)
        return convert_array(converter, shape, json, out);
    if (shape->form == OBJECT)
        return convert_object(converter, shape, json, out);
    if (shape->form == STRING)
        *out = dw_string((struct dw_str){ json_string_value(json), json_string_length(json) });
    else if (shape->form == NUMBER)
        *out = dw_long(json_is_real(json) ? (int64_t)real : json_integer_value(json));
    else
        *out = shape->form == BOOLEAN ? dw_bool(json_is_true(json)) : dw_record(NULL, 0);
    return true;
}

bool dw_shapes_convert(struct dw_arena *arena, const json_t *schema, const json_t *json,
                       struct dw_value *out, struct dw_error *err)
{
    json_auto_t *empty = json_object();
    struct shape shape = shape_of(schema, NULL);
    bool converted =
        convert(&(struct converter){ arena, err, 0 }, &shape, json ? json : empty, out);
    if (converted && !arena->failed)
        return true;
    *out = (struct dw_value){ 0 };
    return arena->failed && dw_fail(err, 0, "it is too large");
}
