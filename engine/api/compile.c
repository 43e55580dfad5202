// From texts to a policy that engines can share.
#include "base/version.h"
#include "engine/api/internal.h"
#include "engine/engine.h"
#include "lang/data/json.h"
#include "lang/types/event_schema.h"
#include "lang/types/providers.h"

const char *dwbox_version(void)
{
    return DW_VERSION;
}

void dwbox_free(void *memory)
{
    free(memory);
}

void dwbox_policy_free(struct dwbox_policy *policy)
{
    if (!policy || atomic_fetch_sub(&policy->holders, 1) > 1)
        return;
    dw_policy_free(policy->rules);
    dw_arena_free(&policy->arena);
    free(policy);
}

struct compiler {
    const struct dwbox_sources *sources;
    struct dwbox_policy *policy;
    struct dw_diags diags;
    const struct dw_schema *schema;
    const struct dw_event_schema *events;
    const struct dw_providers *providers;
};

static const struct dw_source *source_of(struct compiler *compiler, const char *name,
                                         const char *text)
{
    return dw_source_from_text(&compiler->policy->arena, name, dw_str_of(text), &compiler->diags);
}

static bool read_schema(struct compiler *compiler)
{
    struct dw_arena *arena = &compiler->policy->arena;
    const char *text = compiler->sources->schema;
    const struct dw_source *source = text ? source_of(compiler, "schema", text) : NULL;
    if (source)
        compiler->schema = dw_schema_parse(arena, source, &compiler->diags);
    else if (!text)
        compiler->schema = dw_schema_box(arena, &compiler->diags);
    return compiler->schema != NULL;
}

static bool read_event_schema(struct compiler *compiler)
{
    struct dw_arena *arena = &compiler->policy->arena;
    const char *text = compiler->sources->event_schema;
    const struct dw_source *source = text ? source_of(compiler, "event schema", text) : NULL;
    if (source)
        compiler->events = dw_event_schema_parse(arena, source, &compiler->diags);
    else if (!text && compiler->sources->schema)
        compiler->events = dw_event_schema_default(arena, &compiler->diags);
    else if (!text)
        compiler->events = dw_event_schema_box(arena, &compiler->diags);
    return compiler->events != NULL;
}

static bool read_providers(struct compiler *compiler)
{
    const char *text = compiler->sources->providers;
    const struct dw_source *source = text ? source_of(compiler, "providers", text) : NULL;
    if (source)
        compiler->providers =
            dw_providers_parse(&compiler->policy->arena, source, &compiler->diags);
    return !text || compiler->providers;
}

static bool read_entities(struct compiler *compiler)
{
    struct dwbox_policy *policy = compiler->policy;
    const char *text = compiler->sources->entities;
    const struct dw_source *source = text ? source_of(compiler, "entities", text) : NULL;
    if (source)
        policy->entities =
            dw_entities_parse(&policy->arena, source, compiler->schema, &compiler->diags);
    else if (!text)
        policy->entities = compiler->schema->action_entities;
    return !text || policy->entities;
}

static bool read_rules(struct compiler *compiler)
{
    const struct dwbox_sources *sources = compiler->sources;
    const char *name = sources->policy_name ? sources->policy_name : "policy.dw";
    const struct dw_source *source = source_of(compiler, name, sources->policy);
    if (!source)
        return false;
    struct dw_parse_options options = { .packs_only = true };
    struct dw_policy *rules = dw_policy_parse(&source, 1, &options, &compiler->diags);
    compiler->policy->rules = rules;
    return rules &&
           dw_policy_lower(rules, compiler->schema, compiler->events, compiler->providers,
                           &compiler->diags) &&
           dw_policy_validate(rules, &compiler->diags);
}

// An engine has limits of its own, and they are better met here, with the other findings.
static bool fits_an_engine(struct compiler *compiler)
{
    struct dw_error err;
    struct dw_engine_options options = { .ticks_per_second = 1 };
    struct dw_engine *engine = dw_engine_new(compiler->policy->rules, &options, &err);
    if (!engine) {
        dw_diag_error(&compiler->diags, (struct dw_span){ 0 }, "%s", err.message);
        return false;
    }
    dw_engine_free(engine);
    return true;
}

static bool compile(struct compiler *compiler)
{
    if (!compiler->sources->policy) {
        dw_diag_error(&compiler->diags, (struct dw_span){ 0 }, "there is no policy text");
        return false;
    }
    return read_schema(compiler) && read_event_schema(compiler) && read_providers(compiler) &&
           read_entities(compiler) && read_rules(compiler) && fits_an_engine(compiler);
}

enum dwbox_status dwbox_compile(const struct dwbox_sources *sources, struct dwbox_policy **policy,
                                char **findings)
{
    *policy = NULL;
    if (findings)
        *findings = NULL;
    // The stages report a failed allocation as one more finding, and jansson may not report it at
    // all but drop a byte of a string. Only malloc sets this value.
    errno = 0;
    struct compiler compiler = { .sources = sources, .policy = calloc(1, sizeof **policy) };
    if (!compiler.policy)
        return DWBOX_NO_MEMORY;
    compiler.policy->holders = 1;
    bool compiled = compile(&compiler);

    dw_autobuf struct dw_buf text = { 0 };
    if (findings)
        dw_diags_print(&text, &compiler.diags);
    dw_diags_free(&compiler.diags);
    bool exhausted = text.failed || errno == ENOMEM;
    if (findings && text.len > 0 && !exhausted)
        *findings = dw_steal(&text.data);
    if (compiled && !exhausted) {
        *policy = compiler.policy;
        return DWBOX_OK;
    }
    dwbox_policy_free(compiler.policy);
    return exhausted ? DWBOX_NO_MEMORY : DWBOX_INVALID;
}

enum dwbox_status dwbox_validate(const struct dwbox_sources *sources, char **findings)
{
    struct dwbox_policy *policy;
    enum dwbox_status status = dwbox_compile(sources, &policy, findings);
    dwbox_policy_free(policy);
    return status;
}
