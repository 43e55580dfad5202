// A JSON schema in Cedar's schema syntax.
#include "lang/print/lower.h"
#include "lang/print/unparse.h"
#include "lang/syntax/lexical.h"

struct printer {
    struct dw_buf *out;
    json_t *own_types, *global_types;
};

static struct dw_str text_of(const json_t *string)
{
    return (struct dw_str){ json_string_value(string), json_string_length(string) };
}

static struct dw_str key_of(void *iterator)
{
    return (struct dw_str){ json_object_iter_key(iterator), json_object_iter_key_len(iterator) };
}

// An entity type may have taken a built-in type's name.
static void print_builtin(struct printer printer, const char *name)
{
    bool hidden =
        json_object_get(printer.own_types, name) || json_object_get(printer.global_types, name);
    dw_buf_printf(printer.out, "%s%s", hidden ? "__cedar::" : "", name);
}

static void print_type(struct printer printer, json_t *type, int indent);

static void print_record(struct printer printer, json_t *attributes, int indent)
{
    const char *separator = "\n";
    dw_buf_add_char(printer.out, '{');
    for (void *at = json_object_iter(attributes); at; at = json_object_iter_next(attributes, at)) {
        json_t *type = json_object_iter_value(at);
        dw_buf_printf(printer.out, "%s%*s", separator, indent + 2, "");
        if (dw_is_plain_name(key_of(at)))
            dw_buf_add_str(printer.out, key_of(at));
        else
            dw_string_quote(printer.out, key_of(at));
        dw_buf_add_text(printer.out, json_object_get(type, "required") ? "?: " : ": ");
        print_type(printer, type, indent + 2);
        separator = ",\n";
    }
    if (json_object_size(attributes) > 0)
        dw_buf_printf(printer.out, "\n%*s", indent, "");
    dw_buf_add_char(printer.out, '}');
}

static void print_type(struct printer printer, json_t *type, int indent)
{
    struct dw_str kind = text_of(json_object_get(type, "type"));
    struct dw_str name = text_of(json_object_get(type, "name"));
    if (dw_str_is(kind, "Record")) {
        print_record(printer, json_object_get(type, "attributes"), indent);
    } else if (dw_str_is(kind, "Set")) {
        dw_buf_add_text(printer.out, "Set<");
        print_type(printer, json_object_get(type, "element"), indent);
        dw_buf_add_char(printer.out, '>');
    } else if (dw_str_is(kind, "Entity")) {
        dw_buf_add_str(printer.out, name);
    } else {
        print_builtin(printer, name.data                    ? name.data
                               : dw_str_is(kind, "Boolean") ? "Bool"
                                                            : kind.data);
    }
}

// A list of type names, of strings if `quoted`, or of actions. Prints nothing for NULL.
static void print_list(struct dw_buf *out, const char *before, const json_t *list, bool quoted)
{
    if (!list)
        return;
    dw_buf_printf(out, "%s[", before);
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *item = json_array_get(list, i);
        dw_buf_add_text(out, i > 0 ? ", " : "");
        if (json_is_object(item))
            dw_uid_text_print(out, &(struct dw_uid){ text_of(json_object_get(item, "type")),
                                                     text_of(json_object_get(item, "id")) });
        else if (quoted)
            dw_string_quote(out, text_of(item));
        else
            dw_buf_add_str(out, text_of(item));
    }
    dw_buf_add_char(out, ']');
}

static void print_entity_type(struct printer printer, struct dw_str name, json_t *type, int indent)
{
    json_t *shape = json_object_get(type, "shape"), *tags = json_object_get(type, "tags");
    dw_buf_printf(printer.out, "%*sentity %.*s", indent, "", DW_STR_ARGS(name));
    print_list(printer.out, " enum ", json_object_get(type, "enum"), true);
    print_list(printer.out, " in ", json_object_get(type, "memberOfTypes"), false);
    if (shape) {
        dw_buf_add_char(printer.out, ' ');
        print_type(printer, shape, indent);
    }
    if (tags) {
        dw_buf_add_text(printer.out, " tags ");
        print_type(printer, tags, indent);
    }
    dw_buf_add_text(printer.out, ";\n");
}

static void print_action(struct printer printer, struct dw_str name, json_t *action, int indent)
{
    struct dw_buf *out = printer.out;
    json_t *applies = json_object_get(action, "appliesTo");
    dw_buf_printf(out, "%*saction ", indent, "");
    dw_string_quote(out, name);
    print_list(out, " in ", json_object_get(action, "memberOf"), false);
    if (applies) {
        dw_buf_printf(out, " appliesTo {\n%*s", indent + 2, "");
        print_list(out, "principal: ", json_object_get(applies, "principalTypes"), false);
        dw_buf_printf(out, ",\n%*s", indent + 2, "");
        print_list(out, "resource: ", json_object_get(applies, "resourceTypes"), false);
        dw_buf_printf(out, ",\n%*scontext: ", indent + 2, "");
        print_type(printer, json_object_get(applies, "context"), indent + 2);
        dw_buf_printf(out, "\n%*s}", indent, "");
    }
    dw_buf_add_text(out, ";\n");
}

void dw_schema_json_print(struct dw_buf *out, json_t *schema)
{
    json_t *global_types = json_object_get(json_object_get(schema, ""), "entityTypes");
    for (void *space = json_object_iter(schema); space;
         space = json_object_iter_next(schema, space)) {
        json_t *types = json_object_get(json_object_iter_value(space), "entityTypes");
        json_t *actions = json_object_get(json_object_iter_value(space), "actions");
        struct printer printer = { out, types, global_types };
        int indent = key_of(space).len > 0 ? 2 : 0;
        if (indent > 0)
            dw_buf_printf(out, "namespace %s {\n", key_of(space).data);
        for (void *at = json_object_iter(types); at; at = json_object_iter_next(types, at))
            print_entity_type(printer, key_of(at), json_object_iter_value(at), indent);
        for (void *at = json_object_iter(actions); at; at = json_object_iter_next(actions, at))
            print_action(printer, key_of(at), json_object_iter_value(at), indent);
        dw_buf_add_text(out, indent > 0 ? "}\n" : "");
    }
}
