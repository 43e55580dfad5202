#include "lang/types/schema_print.h"

#include "lang/types/scan.h"

enum { JSON_TYPES_MAX = 1000000 };

static void indent(struct dw_buf *out, size_t depth)
{
    dw_buf_printf(out, "%*s", (int)(2 * depth), "");
}

struct printer {
    struct dw_buf *out;
    const struct dw_schema *schema;
    struct dw_str space;
};

// An entity type may have taken a built-in type's name.
static bool is_hidden(const struct printer *printer, const char *builtin)
{
    dw_autobuf struct dw_buf full = { 0 };
    dw_buf_printf(&full, "%.*s::%s", DW_STR_ARGS(printer->space), builtin);
    return dw_schema_entity_type(printer->schema, dw_buf_str(&full)) ||
           dw_schema_entity_type(printer->schema, dw_str_of(builtin));
}

static void print_type(const struct printer *printer, const struct dw_type *type, size_t depth)
{
    struct dw_buf *out = printer->out;
    if (type->kind == DW_SET) {
        dw_buf_add_text(out, "Set<");
        print_type(printer, type->element, depth);
        dw_buf_add_text(out, ">");
    } else if (type->kind == DW_RECORD && type->count) {
        dw_buf_add_text(out, "{\n");
        for (size_t i = 0; i < type->count && !out->failed; i++) {
            indent(out, depth + 1);
            dw_attribute_name_print(out, type->attributes[i].name);
            dw_buf_add_text(out, type->attributes[i].required ? ": " : "?: ");
            print_type(printer, type->attributes[i].type, depth + 1);
            dw_buf_add_text(out, i + 1 < type->count ? ",\n" : "\n");
        }
        indent(out, depth);
        dw_buf_add_text(out, "}");
    } else {
        if (type->kind != DW_ENTITY && type->kind != DW_RECORD &&
            is_hidden(printer, dw_kind_name(type->kind)))
            dw_buf_add_text(out, "__cedar::");
        dw_type_print(out, type);
    }
}

static void print_entity_types(struct dw_buf *out, const char *before, struct dw_entity_types types)
{
    for (size_t i = 0; i < types.count; i++)
        dw_buf_printf(out, "%s%s%.*s%s", i ? "" : before, i ? ", " : "[",
                      DW_STR_ARGS(types.items[i]->name), i + 1 < types.count ? "" : "]");
}

static void print_entity_type(const struct printer *printer, const struct dw_entity_type *type,
                              size_t depth)
{
    struct dw_buf *out = printer->out;
    indent(out, depth);
    dw_buf_printf(out, "entity %.*s", DW_STR_ARGS(dw_base_name(type->name)));
    if (type->ids.kind != DW_NULL) {
        dw_buf_add_text(out, " enum ");
        dw_value_print(out, type->ids);
    }
    print_entity_types(out, " in ", type->parents);
    if (type->shape->count) {
        dw_buf_add_text(out, " = ");
        print_type(printer, type->shape, depth);
    }
    if (type->tags) {
        dw_buf_add_text(out, " tags ");
        print_type(printer, type->tags, depth);
    }
    dw_buf_add_text(out, ";\n");
}

static void print_action(const struct printer *printer, const struct dw_schema_action *action,
                         size_t depth)
{
    struct dw_buf *out = printer->out;
    indent(out, depth);
    dw_buf_add_text(out, "action ");
    dw_string_print(out, action->uid.id);
    if (action->parents.len) {
        dw_buf_add_text(out, " in ");
        dw_value_print(out, action->parents);
    }
    if (action->principals.count && action->resources.count) {
        dw_buf_add_text(out, " appliesTo {\n");
        indent(out, depth + 1);
        print_entity_types(out, "principal: ", action->principals);
        dw_buf_add_text(out, ",\n");
        indent(out, depth + 1);
        print_entity_types(out, "resource: ", action->resources);
        dw_buf_add_text(out, ",\n");
        indent(out, depth + 1);
        dw_buf_add_text(out, "context: ");
        print_type(printer, action->context, depth + 1);
        dw_buf_add_text(out, "\n");
        indent(out, depth);
        dw_buf_add_text(out, "}");
    }
    dw_buf_add_text(out, ";\n");
}

static void print_namespace(const struct printer *printer)
{
    const struct dw_schema *schema = printer->schema;
    size_t depth = printer->space.len > 0;
    if (depth)
        dw_buf_printf(printer->out, "namespace %.*s {\n", DW_STR_ARGS(printer->space));
    for (size_t i = 0; i < schema->entity_type_count; i++) {
        const struct dw_entity_type *type = &schema->entity_types[i];
        if (!type->is_action && dw_str_equal(dw_namespace_of(type->name), printer->space))
            print_entity_type(printer, type, depth);
    }
    for (size_t i = 0; i < schema->action_count; i++) {
        if (dw_str_equal(dw_namespace_of(schema->actions[i].uid.type), printer->space))
            print_action(printer, &schema->actions[i], depth);
    }
    if (depth)
        dw_buf_add_text(printer->out, "}\n");
}

void dw_schema_print(struct dw_buf *out, const struct dw_schema *schema)
{
    // Each round finds the first namespace after the last one.
    struct printer printer = { out, schema, DW_STR("") };
    for (bool more = true; more && !out->failed;) {
        print_namespace(&printer);
        struct dw_str last = printer.space;
        more = false;
        for (size_t i = 0; i < schema->entity_type_count; i++) {
            struct dw_str space = dw_namespace_of(schema->entity_types[i].name);
            if (dw_str_compare(space, last) > 0 &&
                (!more || dw_str_compare(space, printer.space) < 0)) {
                printer.space = space;
                more = true;
            }
        }
    }
}

// jansson's builders free what they are given and fail when given NULL, so failure travels up.

static json_t *string_json(struct dw_str text)
{
    return json_stringn(text.len ? text.data : "", text.len);
}

static json_t *with(json_t *object, struct dw_str key, json_t *member)
{
    if (json_object_setn_new(object, key.len ? key.data : "", key.len, member) == 0)
        return object;
    json_decref(object);
    return NULL;
}

static json_t *appended(json_t *array, json_t *item)
{
    if (json_array_append_new(array, item) == 0)
        return array;
    json_decref(array);
    return NULL;
}

static json_t *type_json(const struct dw_type *type, size_t *budget)
{
    if (*budget == 0)
        return NULL;
    --*budget;
    json_t *attributes = NULL;
    switch (type->kind) {
    case DW_BOOL:
        return json_pack("{s:s}", "type", "Boolean");
    case DW_LONG:
    case DW_STRING:
        return json_pack("{s:s}", "type", dw_kind_name(type->kind));
    case DW_ENTITY:
        return json_pack("{s:s,s:o}", "type", "Entity", "name",
                         string_json(type->entities[0]->name));
    case DW_SET:
        return json_pack("{s:s,s:o}", "type", "Set", "element", type_json(type->element, budget));
    case DW_RECORD:
        attributes = json_object();
        for (size_t i = 0; attributes && i < type->count; i++) {
            json_t *member = type_json(type->attributes[i].type, budget);
            if (!type->attributes[i].required)
                member = with(member, DW_STR("required"), json_false());
            attributes = with(attributes, type->attributes[i].name, member);
        }
        return json_pack("{s:s,s:o}", "type", "Record", "attributes", attributes);
    default:
        return json_pack("{s:s,s:s}", "type", "Extension", "name", dw_kind_name(type->kind));
    }
}

static json_t *names_json(struct dw_entity_types types)
{
    json_t *names = json_array();
    for (size_t i = 0; i < types.count; i++)
        names = appended(names, string_json(types.items[i]->name));
    return names;
}

static json_t *entity_type_json(const struct dw_entity_type *type, size_t *budget)
{
    json_t *json = json_object();
    if (type->ids.kind != DW_NULL) {
        json_t *ids = json_array();
        for (size_t i = 0; i < type->ids.len; i++)
            ids = appended(ids, string_json(dw_value_str(type->ids.items[i])));
        json = with(json, DW_STR("enum"), ids);
    }
    if (type->parents.count)
        json = with(json, DW_STR("memberOfTypes"), names_json(type->parents));
    if (type->shape->count)
        json = with(json, DW_STR("shape"), type_json(type->shape, budget));
    return type->tags ? with(json, DW_STR("tags"), type_json(type->tags, budget)) : json;
}

static json_t *action_json(const struct dw_schema_action *action, size_t *budget)
{
    json_t *json =
        json_pack("{s:{s:o,s:o,s:o}}", "appliesTo", "principalTypes",
                  names_json(action->principals), "resourceTypes", names_json(action->resources),
                  "context", type_json(action->context, budget));
    if (action->parents.len == 0)
        return json;
    json_t *groups = json_array();
    for (size_t i = 0; i < action->parents.len; i++) {
        const struct dw_uid *uid = action->parents.items[i].uid;
        groups = appended(groups, json_pack("{s:o,s:o}", "id", string_json(uid->id), "type",
                                            string_json(uid->type)));
    }
    return with(json, DW_STR("memberOf"), groups);
}

// `table` is "entityTypes" or "actions" of the namespace that `type` is in.
static bool declare(json_t *all, struct dw_str type, const char *table, struct dw_str name,
                    json_t *declaration)
{
    struct dw_str space = dw_namespace_of(type);
    if (!json_object_getn(all, space.data, space.len))
        json_object_setn_new(all, space.data, space.len,
                             json_pack("{s:{},s:{}}", "entityTypes", "actions"));
    return json_object_setn_new(
               json_object_get(json_object_getn(all, space.data, space.len), table),
               name.len ? name.data : "", name.len, declaration) == 0;
}

json_t *dw_schema_to_json(const struct dw_schema *schema)
{
    json_auto_t *all = json_object();
    size_t budget = JSON_TYPES_MAX;
    for (size_t i = 0; i < schema->entity_type_count; i++) {
        const struct dw_entity_type *type = &schema->entity_types[i];
        if (!type->is_action && !declare(all, type->name, "entityTypes", dw_base_name(type->name),
                                         entity_type_json(type, &budget)))
            return NULL;
    }
    for (size_t i = 0; i < schema->action_count; i++) {
        const struct dw_schema_action *action = &schema->actions[i];
        if (!declare(all, action->uid.type, "actions", action->uid.id,
                     action_json(action, &budget)))
            return NULL;
    }
    return json_incref(all);
}
