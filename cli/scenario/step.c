// [then] [N times] VERB OPERANDS [with …] [exits N | returns N] [is allowed|denied [by RULE]]
#include <ctype.h>

#include "base/text.h"
#include "cli/scenario/words.h"
#include "config/egress/names.h"
#include "config/units.h"
#include "gateway/net/address.h"

static const struct verb {
    const char *word;
    int operands; // -1 for one or more.
    const char *wanted;
} verbs[] = {
#define X(name, ...) { __VA_ARGS__ },
    DW_VERBS(X)
#undef X
};

static const char *const methods[] = { "GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS" };

static bool is_program(enum dw_verb verb)
{
    return verb == DW_VERB_RUN || verb == DW_VERB_START;
}

static bool is_web(enum dw_verb verb)
{
    return verb == DW_VERB_REQUEST || verb == DW_VERB_PUSH || verb == DW_VERB_WEBSOCKET;
}

static const char *peek(const struct dw_statement *statement)
{
    return statement->next < statement->count ? statement->words[statement->next].text : "";
}

static bool take_number(struct dw_statement *statement, uint64_t most, uint64_t *number)
{
    const char *text = peek(statement);
    if (*text == '\0' || text[strspn(text, "0123456789")] != '\0')
        return false;
    *number = strtoull(text, NULL, 10);
    return *number <= most && dw_statement_take(statement);
}

static bool take_text(struct dw_statement *statement, const char *wanted, const char **text)
{
    *text = peek(statement);
    return (**text != '\0' && dw_statement_take(statement)) ||
           dw_statement_expected(statement, wanted);
}

static bool read_verb(struct dw_statement *statement, struct dw_scenario_step *step)
{
    struct dw_nearest nearest = { .wanted = dw_str_of(peek(statement)) };
    for (size_t i = 0; i < DW_VERB_REQUEST + DW_COUNT(methods); i++) {
        step->verb = i < DW_VERB_REQUEST ? (enum dw_verb)i : DW_VERB_REQUEST;
        step->method = i < DW_VERB_REQUEST ? verbs[i].word : methods[i - DW_VERB_REQUEST];
        if (dw_statement_accept(statement, step->method))
            return true;
        dw_nearest_offer(&nearest, dw_str_of(step->method));
    }
    dw_nearest_offer(&nearest, DW_STR("scenario"));
    dw_statement_expected(statement, "a step, such as `read`, `run` or `POST`");
    dw_diag_suggest(statement->diags, nearest.best);
    return false;
}

static bool at_clause(const struct dw_statement *statement)
{
    return statement->next == statement->count || dw_statement_at(statement, "is") ||
           dw_statement_at(statement, "with") || dw_statement_at(statement, "exits") ||
           dw_statement_at(statement, "returns");
}

static bool parse_url(struct dw_arena *arena, const char *text, struct dw_url *url)
{
    const char *rest = strstr(text, "://");
    struct dw_str scheme = { text, rest ? (size_t)(rest - text) : 0 };
    url->tls = !rest || dw_str_is(scheme, "https") || dw_str_is(scheme, "wss");
    rest = rest ? rest + 3 : text;
    struct dw_str authority = { rest, strcspn(rest, "/?") };
    struct dw_str path = { rest + authority.len, strcspn(rest + authority.len, "?") };
    struct dw_authority parsed;
    dw_autobuf struct dw_buf canonical = { 0 };
    if ((!url->tls && !dw_str_is(scheme, "http")) || !dw_authority_parse(authority, &parsed) ||
        !dw_url_path_canonical(path.len ? path : DW_STR("/"), &canonical))
        return false;
    url->host = dw_arena_copy(arena, dw_str_of(parsed.host));
    url->port = url->tls ? 443 : 80;
    if (parsed.port)
        url->port = parsed.port;
    url->path = dw_arena_copy(arena, dw_buf_str(&canonical));
    url->query = path.data + path.len + (path.data[path.len] == '?');
    return true;
}

// Makes sense of a step's last operand.
static bool understand(struct dw_arena *arena, struct dw_scenario_step *step, const char *operand)
{
    if (step->verb == DW_VERB_WAIT)
        return dw_parse_seconds(operand, &step->seconds);
    if (is_web(step->verb) || step->verb == DW_VERB_CONNECT)
        return parse_url(arena, operand, &step->url);
    return true;
}

static bool read_operands(struct dw_statement *statement, struct dw_scenario_step *step)
{
    const struct verb *verb = &verbs[step->verb];
    size_t needed = verb->operands < 0 ? 1 : (size_t)verb->operands;
    while (step->operands.count < needed || (verb->operands < 0 && !at_clause(statement))) {
        size_t index = step->operands.count;
        if (verb->operands > 0 && index + 1 == needed)
            dw_statement_accept(statement, "to");
        const char *text = peek(statement);
        if (at_clause(statement) || (index < needed && *text == '\0') ||
            (index + 1 == needed && !understand(statement->arena, step, text)))
            return dw_statement_expected(statement, verb->wanted);
        if (!dw_strings_push(statement->arena, &step->operands, dw_statement_take(statement)->text))
            return false;
    }
    return true;
}

static bool read_header(struct dw_statement *statement, struct dw_scenario_step *step)
{
    const char *text = peek(statement);
    size_t len = strcspn(text, ":");
    if (text[len] != ':' || !dw_http_is_token((struct dw_str){ text, len }))
        return dw_statement_expected(statement, "a header, such as \"accept: text/html\"");
    const char *value = text + len + 1;
    char *header =
        dw_arena_printf(statement->arena, "%.*s: %s", (int)len, text, value + strspn(value, " "));
    for (size_t i = 0; header && i < len; i++)
        header[i] = (char)tolower((unsigned char)header[i]);
    return dw_statement_take(statement) &&
           dw_strings_push(statement->arena, &step->headers, header);
}

static bool read_detail(struct dw_statement *statement, struct dw_scenario_step *step)
{
    struct dw_address address;
    if (dw_statement_accept(statement, "actor"))
        return take_text(statement, "a program", &step->actor);
    if (dw_statement_accept(statement, "sandbox"))
        return take_text(statement, "a sandbox, such as tool.git", &step->sandbox);
    if (step->url.host && dw_statement_accept(statement, "address"))
        return dw_address_parse(peek(statement), &address)
                   ? take_text(statement, "", &step->address)
                   : dw_statement_expected(statement, "a numeric address");
    if (is_web(step->verb) && dw_statement_accept(statement, "header"))
        return read_header(statement, step);
    if (is_web(step->verb) && dw_statement_accept(statement, "body"))
        return dw_parse_bytes(peek(statement), &step->bytes)
                   ? dw_statement_take(statement) != NULL
                   : dw_statement_expected(statement, "a size, such as 300 or 2MB");
    return dw_statement_expected(
        statement, is_web(step->verb) ? "`body`, `header`, `address`, `actor` or `sandbox`"
                                      : "`actor` or `sandbox`");
}

static bool read_status(struct dw_statement *statement, struct dw_scenario_step *step)
{
    bool ends = step->verb == DW_VERB_RUN || step->verb == DW_VERB_FINISH;
    uint64_t status = 0;
    if (!(ends && dw_statement_accept(statement, "exits")) &&
        !(is_web(step->verb) && dw_statement_accept(statement, "returns")))
        return true;
    if (!take_number(statement, ends ? 255 : 599, &status))
        return dw_statement_expected(statement, "a status");
    step->status = (int64_t)status;
    return true;
}

static bool read_expectation(struct dw_statement *statement, struct dw_scenario_step *step)
{
    if (step->verb == DW_VERB_WAIT || step->verb == DW_VERB_FINISH ||
        !dw_statement_accept(statement, "is"))
        return true;
    step->denied = dw_statement_accept(statement, "denied");
    if (!step->denied && !dw_statement_accept(statement, "allowed"))
        return dw_statement_expected(statement, "`allowed` or `denied`");
    return !dw_statement_accept(statement, "by") || take_text(statement, "a rule's id", &step->by);
}

bool dw_statement_step(struct dw_statement *statement, struct dw_scenario_step *step)
{
    uint64_t times = 1;
    dw_statement_accept(statement, "then");
    if (isdigit((unsigned char)*peek(statement))) {
        if (*peek(statement) == '0' || !take_number(statement, DW_SCRIPT_STEPS_MAX, &times))
            return dw_statement_expected(statement, "a count from 1 to 100000");
        if (!dw_statement_accept(statement, "times"))
            return dw_statement_expected(statement, "`times`");
    }
    *step = (struct dw_scenario_step){ .span = statement->span, .times = times, .status = -1 };
    if (!read_verb(statement, step) || !read_operands(statement, step))
        return false;
    while (dw_statement_accept(statement, "with")) {
        if (!read_detail(statement, step))
            return false;
    }
    if (!read_status(statement, step) || !read_expectation(statement, step))
        return false;
    if (statement->next == statement->count)
        return true;
    dw_statement_expected(statement, "the end of the step");
    if (is_program(step->verb))
        dw_diag_help(statement->diags, "quote an argument that is also a keyword");
    return false;
}
