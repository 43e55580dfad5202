// A file's settings, and its scenarios.
#include "cli/scenario/words.h"

struct parser {
    struct dw_statement statement;
    struct dw_script *script;
    size_t steps, running;
    bool has_steps;
};

static bool read_setting(struct parser *parser, const char **value)
{
    struct dw_statement *statement = &parser->statement;
    if (*value || parser->script->scenario_count > 0) {
        dw_diag_error(statement->diags, statement->span,
                      *value ? "this is set twice" : "this must come before the first scenario");
        return false;
    }
    const struct dw_word *word = dw_statement_take(statement);
    if (!word || word->text[0] == '\0')
        return dw_statement_expected(statement, "a path");
    *value = word->text;
    return statement->next == statement->count || dw_statement_expected(statement, "only one path");
}

static void end_scenario(struct parser *parser)
{
    const struct dw_script *script = parser->script;
    if (script->scenario_count > 0 && !parser->has_steps)
        dw_diag_error(parser->statement.diags, script->scenarios[script->scenario_count - 1].span,
                      "this scenario has no steps");
    parser->running = 0;
    parser->has_steps = false;
}

static void begin_scenario(struct parser *parser, struct dw_str name)
{
    struct dw_script *script = parser->script;
    end_scenario(parser);
    struct dw_scenario *scenario =
        DW_PUSH(parser->statement.arena, script->scenarios, script->scenario_count);
    if (scenario)
        *scenario = (struct dw_scenario){ .name = name, .span = parser->statement.span };
}

// What the steps before it rule out.
static bool check_sequence(struct parser *parser, const struct dw_scenario_step *step)
{
    struct dw_diags *diags = parser->statement.diags;
    bool was_within = parser->steps <= DW_SCRIPT_STEPS_MAX;
    parser->steps += step->times;
    if (was_within && parser->steps > DW_SCRIPT_STEPS_MAX)
        dw_diag_error(diags, step->span, "a file can take at most %d steps", DW_SCRIPT_STEPS_MAX);
    if (step->verb == DW_VERB_START && !step->denied)
        parser->running += step->times;
    if (step->verb == DW_VERB_FINISH && parser->running < step->times) {
        dw_diag_error(diags, step->span, "no program has been started with `start`");
        return false;
    }
    parser->running -= step->verb == DW_VERB_FINISH ? step->times : 0;
    return true;
}

static void read_step(struct parser *parser)
{
    struct dw_script *script = parser->script;
    struct dw_scenario_step step;
    if (script->scenario_count == 0)
        begin_scenario(parser, DW_STR(""));
    parser->has_steps = true;
    if (script->scenario_count == 0 || !dw_statement_step(&parser->statement, &step) ||
        !check_sequence(parser, &step))
        return;
    struct dw_scenario *scenario = &script->scenarios[script->scenario_count - 1];
    struct dw_scenario_step *slot =
        DW_PUSH(parser->statement.arena, scenario->steps, scenario->step_count);
    if (slot)
        *slot = step;
}

static void read_statement(struct parser *parser)
{
    struct dw_statement *statement = &parser->statement;
    struct dw_script *script = parser->script;
    const char *policy = NULL;
    if (dw_statement_accept(statement, "scenario"))
        begin_scenario(parser, dw_statement_rest(statement));
    else if (dw_statement_accept(statement, "policy"))
        (void)!(read_setting(parser, &policy) &&
                dw_strings_push(statement->arena, &script->policies, policy));
    else if (dw_statement_accept(statement, "config"))
        read_setting(parser, &script->config);
    else if (dw_statement_accept(statement, "workspace"))
        read_setting(parser, &script->workspace);
    else if (statement->count > 0)
        read_step(parser);
}

static bool check_text(const struct dw_source *source, struct dw_diags *diags)
{
    if (source->text.len > DW_SCRIPT_BYTES_MAX) {
        dw_diag_error(diags, (struct dw_span){ .source = source },
                      "the file is larger than %d bytes", DW_SCRIPT_BYTES_MAX);
        return false;
    }
    // A comment would swallow the steps after it, and they would never be tested.
    for (uint32_t at = 0; at < source->text.len; at++) {
        if (source->text.data[at] != '\r' || source->text.data[at + 1] == '\n')
            continue;
        struct dw_span span = { source, at, at };
        dw_diag_error(diags, span, "a carriage return with no line feed");
        dw_diag_help(diags, "save the file with LF or CRLF line endings");
        return false;
    }
    return true;
}

struct dw_script *dw_script_parse(struct dw_arena *arena, const struct dw_source *source,
                                  struct dw_diags *diags)
{
    size_t errors = diags->errors;
    struct dw_span start = { .source = source };
    struct parser parser = { .statement = { .arena = arena, .diags = diags, .source = source },
                             .script = DW_NEW(arena, struct dw_script) };
    if (!check_text(source, diags))
        return NULL;
    while (parser.script && dw_statement_read(&parser.statement))
        read_statement(&parser);
    if (!parser.script || arena->failed) {
        dw_diag_error(diags, start, "out of memory");
        return NULL;
    }
    end_scenario(&parser);
    if (parser.script->config && parser.script->workspace)
        dw_diag_error(diags, start, "with a `config`, the workspace is the config's");
    if (parser.script->scenario_count == 0 && diags->errors == errors)
        dw_diag_error(diags, start, "the file has no scenario");
    return diags->errors == errors ? parser.script : NULL;
}
