#include "enforce/mcp/shapes.h"
#include "lang/types/schema.h"
#include "tests/unit/mcp/quoted.h"

static void print_input_type(struct dw_buf *out, json_t *input)
{
    dw_autoarena struct dw_arena arena = { 0 };
    dw_autodiags struct dw_diags diags = { 0 };
    dw_autobuf struct dw_buf text = { 0 };
    json_auto_t *tools = json_pack("{s:{s:O}}", "a \"tool\"", "inputSchema", input);
    dw_shapes_print(&text, "server", tools);
    const struct dw_source *sources[] = {
        dw_source_builtin("box.cedarschema"),
        dw_source_from_text(&arena, "tools", dw_buf_str(&text), &diags),
    };
    const struct dw_schema *schema = dw_schema_parse_all(&arena, sources, 2, &diags);
    assert_non_null(schema);
    const struct dw_schema_action *action = dw_schema_action(
        schema, &(struct dw_uid){ DW_STR("server::Action"), DW_STR("a \"tool\"") });
    assert_non_null(action);
    dw_type_print(out, dw_type_attribute(action->context, DW_STR("input"))->type);
}

TEST(schemas_become_types_and_arguments_values)
{
    // The schema of the required argument `x`, its value; then the type, and the value or error.
    static const char *const cases[][4] = {
        { "{'type':'string','enum':['a']}", "'a'", "x: String", "\"a\"" },
        { "{'enum':[true]}", "true", "x: Bool", "true" },
        { "{'type':'number'}", "3.0", "x: Long", ": 3" },
        { "{'type':'number'}", "3.5", "x: Long", "`x`: 3.5 is not a whole number" },
        { "{'type':'number'}", "1e19", "x: Long", "is not a whole number of 64 bits" },
        { "{'type':'string'}", "null", "x: String", "`x` is missing" },
        { "{'type':['string','null']}", "null", "x?: String", "{}" },
        { "{'anyOf':[{'type':'integer'},{'type':'null'}]}", "7", "x?: Long", ": 7" },
        { "{'type':'array','items':{'type':'integer'}}", "[2,1,2]", "x: Set<Long>", "[1, 2]" },
        { "{'type':['string','integer']}", "4", "typeChoice0?: String, typeChoice1?: Long",
          "typeChoice1" },
        { "{'anyOf':[{'type':'integer'},{'type':'number'}]}", "4", "typeChoice1?: Long", ": 4, " },
        { "{'$ref':'#/$defs/node'}", "{'id':1,'next':{'id':2},'other':3}", "id?: Long, next?: {}",
          ": {}" },
        { "{'$ref':'other.json'}", "5", "x?: {}", ": {}" },
    };
    for (size_t i = 0; i < DW_COUNT(cases); i++) {
        json_auto_t *schema = quoted_json("{'type':'object','required':['x'],'$defs':{'node':{"
                                          "'type':'object','properties':{'id':{'type':'integer'},"
                                          "'next':{'$ref':'#/$defs/node'}}}}}");
        json_object_set_new(schema, "properties",
                            json_pack("{s:o}", "x", quoted_json(cases[i][0])));
        json_auto_t *arguments = json_pack("{s:o,s:i}", "x", quoted_json(cases[i][1]), "other", 1);
        dw_autoarena struct dw_arena arena = { 0 };
        dw_autobuf struct dw_buf type = { 0 };
        dw_autobuf struct dw_buf shown = { 0 };
        struct dw_value value;
        struct dw_error err;
        print_input_type(&type, schema);
        if (dw_shapes_convert(&arena, schema, arguments, &value, &err))
            dw_value_print(&shown, value);
        else
            dw_buf_add_text(&shown, err.message);
        if (!strstr(dw_buf_text(&type), cases[i][2]) || !strstr(dw_buf_text(&shown), cases[i][3]) ||
            strstr(dw_buf_text(&shown), "other"))
            fail_msg("%s: %s is %s", cases[i][0], dw_buf_text(&shown), dw_buf_text(&type));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(schemas_become_types_and_arguments_values),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
