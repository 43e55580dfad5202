#include "base/text.h"
#include "lang/bytecode/program.h"

static void print_strings(struct dw_buf *out, const struct dw_str *items, size_t count,
                          const char *separator)
{
    for (size_t i = 0; i < count; i++) {
        dw_buf_add_text(out, i ? separator : "");
        dw_string_print(out, items[i]);
    }
}

static void print_operand(struct dw_buf *out, const struct dw_program *program, uint32_t at)
{
    uint32_t operand = dw_operand_of(program->code[at]);
    switch (dw_op_info[dw_op_of(program->code[at])].operand) {
    case DW_OPERAND_CONSTANT:
    case DW_OPERAND_NAME:
        dw_value_print(out, program->constants[operand]);
        break;
    case DW_OPERAND_NAMES:
    case DW_OPERAND_KEYS:
        print_strings(out, program->name_lists[operand].items, program->name_lists[operand].count,
                      ", ");
        break;
    case DW_OPERAND_PATTERN:
        print_strings(out, program->patterns[operand].pieces, program->patterns[operand].count,
                      " * ");
        break;
    case DW_OPERAND_VARIABLE:
        dw_buf_add_text(out, dw_variable_names[operand]);
        break;
    case DW_OPERAND_FUNCTION:
    case DW_OPERAND_CALL:
        dw_buf_add_text(out, dw_function_info[operand].name);
        break;
    case DW_OPERAND_BOOL:
        dw_buf_add_text(out, operand ? "true" : "false");
        break;
    case DW_OPERAND_SKIP:
        dw_buf_printf(out, "-> %04u", at + 1 + operand);
        break;
    default:
        dw_buf_printf(out, "%u", operand);
    }
}

static void print_chunk(struct dw_buf *out, const struct dw_program *program, struct dw_chunk chunk)
{
    for (uint32_t at = chunk.start; at < chunk.end; at++) {
        const struct dw_op_info *info = &dw_op_info[dw_op_of(program->code[at])];
        if (info->operand == DW_OPERAND_NONE) {
            dw_buf_printf(out, "  %04u  %s\n", at, info->name);
            continue;
        }
        dw_buf_printf(out, "  %04u  %-9s", at, info->name);
        print_operand(out, program, at);
        dw_buf_add_char(out, '\n');
    }
}

static void print_guard(struct dw_buf *out, const struct dw_guard *guard)
{
    static const char *const verbs[] = {
        [DW_KEY_EQUAL] = "==",         [DW_KEY_PREFIX] = "starts with",
        [DW_KEY_SUFFIX] = "ends with", [DW_KEY_INFIX] = "contains",
        [DW_KEY_TYPE] = "is",
    };
    dw_buf_printf(out, "  index probe %u", guard->probe);
    for (size_t i = 0; i < guard->key_count; i++) {
        const char *verb = guard->ancestors ? "in" : verbs[guard->keys[i].match];
        dw_buf_printf(out, "%s %s ", i ? " or" : "", verb);
        dw_value_print(out, guard->keys[i].value);
    }
    dw_buf_printf(out, "%s, then from %04u\n", guard->key_count ? "" : " never matches",
                  guard->resume);
}

static void print_heading(struct dw_buf *out, const struct dw_rule *rule, size_t index)
{
    dw_buf_printf(out, "rule %zu: %s%s", index, rule->forbid ? "forbid" : "permit",
                  rule->is_template ? " template" : "");
    if (rule->id.len > 0) {
        dw_buf_add_char(out, ' ');
        dw_text_escape(out, rule->id);
    }
    dw_buf_add_char(out, '\n');
}

void dw_program_print(struct dw_buf *out, const struct dw_program *program)
{
    for (size_t i = 0; i < program->rule_count; i++) {
        const struct dw_rule_code *rule = &program->rules[i];
        print_heading(out, &program->policy->rules[i], i);
        for (size_t j = 0; j < rule->guard_count; j++)
            print_guard(out, &rule->guards[j]);
        print_chunk(out, program, rule->chunk);
    }
    for (size_t i = 0; i < program->probe_count; i++) {
        dw_buf_printf(out, "probe %zu:\n", i);
        print_chunk(out, program, program->probes[i]);
    }
}
