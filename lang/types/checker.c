#include "lang/types/checker.h"

enum { SHOWN_MAX = 300 };

bool dw_check_report(struct dw_checker *checker, struct dw_span span, const char *format, ...)
{
    for (size_t i = 0; i < checker->reported_count; i++) {
        const struct dw_span *old = &checker->reported[i];
        if (old->source == span.source && old->start == span.start && old->end == span.end)
            return false;
    }
    if (checker->reported_count == DW_RULE_ERRORS_MAX)
        return false;
    checker->reported[checker->reported_count++] = span;
    va_list args;
    va_start(args, format);
    dw_diag_vadd(checker->diags, DW_SEVERITY_ERROR, NULL, span, format, args);
    va_end(args);
    // Past the list's limit a hint would be lost, and finding one is slow.
    return !checker->diags->newest_dropped;
}

static const char *keep(struct dw_checker *checker, const struct dw_buf *text)
{
    const char *copy =
        dw_arena_printf(&checker->scratch, "%s%s", dw_buf_text(text), text->failed ? "…" : "");
    return copy ? copy : "…";
}

const char *dw_check_show_type(struct dw_checker *checker, const struct dw_type *type)
{
    dw_autobuf struct dw_buf text = { .limit = SHOWN_MAX };
    dw_type_print(&text, type);
    return keep(checker, &text);
}

const char *dw_check_show_value(struct dw_checker *checker, struct dw_value value)
{
    dw_autobuf struct dw_buf text = { .limit = SHOWN_MAX };
    dw_value_print(&text, value);
    return keep(checker, &text);
}

const char *dw_check_show_path(struct dw_checker *checker, const char *root, struct dw_names path)
{
    dw_autobuf struct dw_buf text = { .limit = SHOWN_MAX };
    dw_buf_add_text(&text, root);
    for (size_t i = 0; i < path.count; i++)
        dw_buf_printf(&text, "%s%.*s", text.len ? "." : "", DW_STR_ARGS(path.items[i]));
    return keep(checker, &text);
}

const char *dw_variable_name(enum dw_variable variable)
{
    static const char *const names[] = { "principal", "action", "resource", "context" };
    return names[variable];
}

const struct dw_type *dw_check_variable(struct dw_checker *checker, enum dw_variable variable)
{
    const struct dw_environment *environment = &checker->environment;
    checker->variables_read |= 1U << variable;
    if (!environment->action)
        return NULL;
    switch (variable) {
    case DW_VAR_PRINCIPAL:
        return &environment->principal->type;
    case DW_VAR_RESOURCE:
        return &environment->resource->type;
    case DW_VAR_ACTION:
        return &environment->action->type->type;
    default:
        return environment->action->context;
    }
}

static const struct dw_entity_type *find_entity_type(const struct dw_checker *checker,
                                                     struct dw_str name)
{
    const struct dw_entity_type *type = dw_schema_entity_type(checker->schema, name);
    return type ? type : dw_providers_enum(checker->policy->providers, name);
}

const struct dw_entity_type *dw_check_entity_type(struct dw_checker *checker, struct dw_str name,
                                                  struct dw_span span)
{
    const struct dw_entity_type *type = find_entity_type(checker, name);
    if (type || !dw_check_report(checker, span, "unknown entity type `%.*s`", DW_STR_ARGS(name)))
        return type;
    struct dw_nearest nearest = { .wanted = name };
    struct dw_str elsewhere = { 0 };
    for (size_t i = 0; i < checker->schema->entity_type_count; i++) {
        struct dw_str candidate = checker->schema->entity_types[i].name;
        dw_nearest_offer(&nearest, candidate);
        if (dw_str_equal(dw_base_name(candidate), dw_base_name(name)))
            elsewhere = candidate;
    }
    dw_diag_suggest(checker->diags, elsewhere.data ? elsewhere : nearest.best);
    return NULL;
}

static void report_id(struct dw_checker *checker, const struct dw_entity_type *type,
                      struct dw_value entity, struct dw_span span)
{
    if (!dw_check_report(checker, span, "unknown %s `%s`", type->is_action ? "action" : "entity",
                         dw_check_show_value(checker, entity)))
        return;
    struct dw_nearest nearest = { .wanted = entity.uid->id };
    for (size_t i = 0; i < type->ids.len; i++)
        dw_nearest_offer(&nearest, dw_value_str(type->ids.items[i]));
    if (nearest.best.data)
        dw_diag_help(checker->diags, "did you mean `%s`?",
                     dw_check_show_value(checker, dw_string(nearest.best)));
    else
        dw_diag_help(checker->diags, "`%.*s` has the ids %s", DW_STR_ARGS(type->name),
                     dw_check_show_value(checker, type->ids));
}

const struct dw_type *dw_check_literal(struct dw_checker *checker, struct dw_value value,
                                       struct dw_span span)
{
    if (value.kind != DW_ENTITY)
        return dw_type_simple(value.kind);
    const struct dw_entity_type *type = dw_check_entity_type(checker, value.uid->type, span);
    if (!type)
        return NULL;
    if (type->ids.kind == DW_NULL || dw_set_contains(type->ids, dw_string(value.uid->id)))
        return &type->type;
    report_id(checker, type, value, span);
    return NULL;
}

const struct dw_type *dw_check_shape(const struct dw_type *type)
{
    return type->kind == DW_ENTITY ? type->entities[0]->shape : type;
}

// Points at the name alone where the span ends in it.
static struct dw_span narrow(struct dw_span span, struct dw_str name)
{
    if (name.len && dw_str_ends(dw_span_text(span), name))
        span.start = span.end - (uint32_t)name.len;
    return span;
}

static void suggest_attribute(struct dw_checker *checker, const char *owner,
                              const struct dw_type *record, struct dw_str name)
{
    struct dw_nearest nearest = { .wanted = name };
    dw_autobuf struct dw_buf all = { .limit = SHOWN_MAX };
    for (size_t i = 0; i < record->count; i++) {
        const struct dw_attribute *attribute = &record->attributes[i];
        if (dw_type_attribute(attribute->type, name)) {
            dw_diag_help(checker->diags, "did you mean `%s.%.*s.%.*s`?", owner,
                         DW_STR_ARGS(attribute->name), DW_STR_ARGS(name));
            return;
        }
        dw_nearest_offer(&nearest, attribute->name);
        dw_buf_printf(&all, "%s`%.*s`", i ? ", " : "", DW_STR_ARGS(attribute->name));
    }
    if (nearest.best.data)
        dw_diag_suggest(checker->diags, nearest.best);
    else if (record->count)
        dw_diag_help(checker->diags, "it has %s", keep(checker, &all));
}

void dw_check_report_attribute(struct dw_checker *checker, struct dw_span span, const char *owner,
                               const struct dw_type *record, struct dw_str name)
{
    const struct dw_schema_action *action = checker->environment.action;
    const char *of = "", *whose = "";
    if (record->kind == DW_ENTITY) {
        of = " of type ";
        whose = dw_check_show_type(checker, record);
    } else if (action && dw_str_starts(dw_str_of(owner), DW_STR("context"))) {
        of = " of ";
        whose = dw_check_show_value(checker, dw_string(action->uid.id));
    }
    if (!dw_check_report(checker, narrow(span, name), "`%s`%s%s has no attribute `%.*s`", owner, of,
                         whose, DW_STR_ARGS(name)))
        return;
    if (dw_check_shape(record)->kind == DW_RECORD)
        suggest_attribute(checker, owner, dw_check_shape(record), name);
}

static bool admits_type(const struct dw_schema *schema, const struct dw_scope *scope,
                        const struct dw_entity_type *type)
{
    if (scope->type.len && !dw_str_equal(scope->type, type->name))
        return false;
    if (scope->uid_count == 0 || dw_str_equal(scope->uids[0].type, type->name))
        return true;
    return scope->kind == DW_SCOPE_IN &&
           dw_entity_types_contain(type->ancestors,
                                   dw_schema_entity_type(schema, scope->uids[0].type));
}

static bool admits_action(const struct dw_scope *scope, const struct dw_schema_action *action)
{
    for (size_t i = 0; i < scope->uid_count; i++) {
        if (dw_uid_equal(&scope->uids[i], &action->uid) ||
            dw_set_contains(action->ancestors, dw_entity(&scope->uids[i])))
            return true;
    }
    return scope->kind == DW_SCOPE_ANY;
}

static bool differs_where_read(const struct dw_checker *checker, struct dw_environment next)
{
    const struct dw_environment *last = &checker->environment;
    if (!last->action)
        return true;
    unsigned differing = (unsigned)(last->principal != next.principal) << DW_VAR_PRINCIPAL |
                         (unsigned)(last->resource != next.resource) << DW_VAR_RESOURCE |
                         (unsigned)(last->action != next.action) << DW_VAR_ACTION |
                         (unsigned)(last->action->context != next.action->context)
                             << DW_VAR_CONTEXT;
    return (differing & checker->variables_read) != 0;
}

struct visitor {
    dw_visit *visit;
    void *context;
};

static void enter(struct dw_checker *checker, struct dw_environment environment,
                  struct visitor visitor)
{
    checker->environment = environment;
    checker->variables_read = 0;
    visitor.visit(checker, visitor.context);
    if (checker->scratch.failed)
        dw_check_report(checker, checker->rule->span, "out of memory");
    dw_arena_reset(&checker->scratch);
}

static void visit_action(struct dw_checker *checker, const struct dw_schema_action *action,
                         struct visitor visitor)
{
    for (size_t p = 0; p < action->principals.count; p++) {
        if (!admits_type(checker->schema, &checker->rule->principal, action->principals.items[p]))
            continue;
        for (size_t r = 0; r < action->resources.count; r++) {
            struct dw_environment next = { action, action->principals.items[p],
                                           action->resources.items[r] };
            if (differs_where_read(checker, next) &&
                admits_type(checker->schema, &checker->rule->resource, next.resource))
                enter(checker, next, visitor);
        }
    }
}

bool dw_check_environments(struct dw_checker *checker, dw_visit *visit, void *context)
{
    const struct dw_schema *schema = checker->schema;
    const struct dw_scope *scope = &checker->rule->action;
    struct visitor visitor = { visit, context };
    checker->environment = (struct dw_environment){ 0 };
    if (scope->kind == DW_SCOPE_EQ) {
        const struct dw_schema_action *action = dw_schema_action(schema, scope->uids);
        if (action)
            visit_action(checker, action, visitor);
    } else {
        for (size_t i = 0; i < schema->action_count; i++) {
            if (admits_action(scope, &schema->actions[i]))
                visit_action(checker, &schema->actions[i], visitor);
        }
    }
    return checker->environment.action != NULL;
}

void dw_check_without_environment(struct dw_checker *checker, dw_visit *visit, void *context)
{
    enter(checker, (struct dw_environment){ 0 }, (struct visitor){ visit, context });
}
