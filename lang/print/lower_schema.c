// The lowered schema in Cedar's JSON form.
#include "lang/policy.h"
#include "lang/print/findings.h"
#include "lang/print/lower.h"
#include "lang/types/providers.h"

// Common types that use each other twice over can stand for more than memory holds.
enum { TYPES_MAX = 250000 };

struct writer {
    const struct dw_lowering *lowering;
    size_t types;
    bool failed;
};

static void put(struct writer *writer, json_t *object, struct dw_str key, json_t *value)
{
    if (json_object_setn_new(object, key.data ? key.data : "", key.len, value) != 0)
        writer->failed = true;
}

static json_t *type_name(const struct writer *writer, struct dw_str name)
{
    dw_autobuf struct dw_buf text = { 0 };
    dw_lowered_type_print(&text, writer->lowering, name);
    return text.failed ? NULL : dw_json_text(dw_buf_str(&text));
}

static json_t *type_json(struct writer *writer, const struct dw_type *type);

static json_t *record_json(struct writer *writer, const struct dw_type *record)
{
    json_t *attributes = json_object();
    for (size_t i = 0; i < record->count && !writer->failed; i++) {
        json_t *type = type_json(writer, record->attributes[i].type);
        if (!record->attributes[i].required)
            put(writer, type, DW_STR("required"), json_false());
        put(writer, attributes, record->attributes[i].name, type);
    }
    return json_pack("{s:s,s:o}", "type", "Record", "attributes", attributes);
}

static json_t *type_json(struct writer *writer, const struct dw_type *type)
{
    if (++writer->types > TYPES_MAX)
        return NULL;
    switch (type->kind) {
    case DW_BOOL:
        return json_pack("{s:s}", "type", "Boolean");
    case DW_LONG:
    case DW_STRING:
        return json_pack("{s:s}", "type", dw_kind_name(type->kind));
    case DW_ENTITY:
        return json_pack("{s:s,s:o}", "type", "Entity", "name",
                         type_name(writer, type->entities[0]->name));
    case DW_SET:
        return json_pack("{s:s,s:o}", "type", "Set", "element", type_json(writer, type->element));
    case DW_RECORD:
        return record_json(writer, type);
    default:
        return json_pack("{s:s,s:s}", "type", "Extension", "name", dw_kind_name(type->kind));
    }
}

static json_t *names_json(const struct writer *writer, struct dw_entity_types types)
{
    json_t *names = json_array();
    for (size_t i = 0; i < types.count; i++)
        dw_json_push(&names, type_name(writer, types.items[i]->name));
    return names;
}

// The "entityTypes" or the "actions" of a namespace, which is made if it is new.
static json_t *section(struct writer *writer, json_t *schema, struct dw_str space, const char *name)
{
    if (!json_object_getn(schema, space.data, space.len))
        put(writer, schema, space, json_pack("{s:{},s:{}}", "entityTypes", "actions"));
    return json_object_get(json_object_getn(schema, space.data, space.len), name);
}

static void add_entity_type(struct writer *writer, json_t *schema,
                            const struct dw_entity_type *type)
{
    json_t *json = json_object();
    if (type->ids.kind == DW_SET) {
        json_t *ids = json_array();
        for (size_t i = 0; i < type->ids.len; i++)
            dw_json_push(&ids, dw_json_text(dw_value_str(type->ids.items[i])));
        put(writer, json, DW_STR("enum"), ids);
    }
    if (type->parents.count > 0)
        put(writer, json, DW_STR("memberOfTypes"), names_json(writer, type->parents));
    if (type->shape->count > 0)
        put(writer, json, DW_STR("shape"), type_json(writer, type->shape));
    if (type->tags)
        put(writer, json, DW_STR("tags"), type_json(writer, type->tags));

    dw_autobuf struct dw_buf name = { 0 };
    dw_lowered_type_print(&name, writer->lowering, type->name);
    struct dw_str base, space = dw_name_split(dw_buf_str(&name), &base);
    writer->failed |= name.failed;
    put(writer, section(writer, schema, space, "entityTypes"), base, json);
}

static void add_action(struct writer *writer, json_t *schema, const struct dw_schema_action *action,
                       const struct dw_type *context)
{
    json_t *json = json_object();
    if (action->parents.len > 0) {
        json_t *parents = json_array();
        for (size_t i = 0; i < action->parents.len; i++) {
            const struct dw_uid *parent = action->parents.items[i].uid;
            dw_json_push(&parents, json_pack("{s:o,s:o}", "id", dw_json_text(parent->id), "type",
                                             dw_json_text(parent->type)));
        }
        put(writer, json, DW_STR("memberOf"), parents);
    }
    if (action->principals.count > 0 && action->resources.count > 0)
        put(writer, json, DW_STR("appliesTo"),
            json_pack("{s:o,s:o,s:o}", "principalTypes", names_json(writer, action->principals),
                      "resourceTypes", names_json(writer, action->resources), "context",
                      type_json(writer, context)));

    struct dw_str base, space = dw_name_split(action->uid.type, &base);
    put(writer, section(writer, schema, space, "actions"), action->uid.id, json);
}

json_t *dw_lowered_schema(const struct dw_lowering *lowering)
{
    const struct dw_schema *schema = lowering->policy->schema;
    const struct dw_providers *providers = lowering->policy->providers;
    struct writer writer = { .lowering = lowering };
    json_auto_t *json = json_object();
    for (size_t i = 0; i < schema->entity_type_count; i++) {
        if (!schema->entity_types[i].is_action)
            add_entity_type(&writer, json, &schema->entity_types[i]);
    }
    for (size_t i = 0; providers && i < providers->enum_count; i++)
        add_entity_type(&writer, json, &providers->enums[i]);
    for (size_t i = 0; i < schema->action_count; i++)
        add_action(&writer, json, &schema->actions[i], lowering->contexts[i]);
    return writer.failed ? NULL : json_incref(json);
}
