// Finds the events and fields that predicates name.
#include "lang/types/checker.h"

struct dw_signature dw_check_signature(struct dw_checker *checker, const struct dw_cond *predicate)
{
    const struct dw_event_schema *events = checker->policy->events;
    struct dw_value named = dw_entity(&predicate->action);
    struct dw_signature signature = { dw_schema_action(checker->schema, named.uid), NULL };
    if (!signature.action) {
        if (dw_check_literal(checker, named, predicate->span))
            dw_check_report(checker, predicate->span, "`%s` is not an action",
                            dw_check_show_value(checker, named));
        return signature;
    }
    signature.kind = dw_event_schema_kind(events, predicate->event_kind);
    if (signature.kind || !dw_check_report(checker, predicate->span, "unknown kind of event `%.*s`",
                                           DW_STR_ARGS(predicate->event_kind)))
        return signature;
    struct dw_nearest nearest = { .wanted = predicate->event_kind };
    dw_autobuf struct dw_buf all = { 0 };
    for (size_t i = 0; i < events->kind_count; i++) {
        dw_nearest_offer(&nearest, events->kinds[i].name);
        dw_buf_printf(&all, "%s`%.*s`", i ? ", " : "", DW_STR_ARGS(events->kinds[i].name));
    }
    dw_diag_help(checker->diags, "the kinds are %s", dw_buf_text(&all));
    dw_diag_suggest(checker->diags, nearest.best);
    return signature;
}

// False if the path leads nowhere. A group comes back as a record.
static bool find_field(const struct dw_schema *schema, struct dw_signature signature,
                       struct dw_names path, struct dw_type *out)
{
    const struct dw_event_field *field = &signature.kind->root;
    size_t step = 0;
    while (field && field->kind == DW_FIELD_GROUP && step < path.count)
        field = dw_event_member(field, path.items[step++]);
    if (!field)
        return false;
    const struct dw_attribute *spread =
        field->kind == DW_FIELD_SPREAD ? dw_event_spread(signature.action, field) : NULL;
    if (spread)
        *out = *spread->type;
    else if (field->kind == DW_FIELD_GROUP || field->kind == DW_FIELD_SPREAD)
        *out = *dw_type_simple(DW_RECORD);
    else
        *out = dw_event_field_type(schema, signature.action, field);
    for (; step < path.count; step++) {
        const struct dw_attribute *attribute = dw_type_attribute(out, path.items[step]);
        if (!attribute)
            return false;
        *out = *attribute->type;
    }
    return true;
}

// A walk over a signature's leaves, for a hint.
struct survey {
    struct dw_checker *checker;
    const struct dw_schema_action *action;
    struct dw_nearest nearest;
    struct dw_str wanted_name, same_name;
    struct dw_buf path, all;
};

static size_t descend(struct survey *survey, struct dw_str name)
{
    size_t before = survey->path.len;
    dw_buf_printf(&survey->path, "%s%.*s", before ? "." : "", DW_STR_ARGS(name));
    return before;
}

static void survey_type(struct survey *survey, struct dw_str name, const struct dw_type *type)
{
    size_t before = descend(survey, name);
    for (size_t i = 0; type->kind == DW_RECORD && i < type->count; i++)
        survey_type(survey, type->attributes[i].name, type->attributes[i].type);
    struct dw_str path = { NULL, survey->path.len };
    if (type->kind != DW_RECORD)
        path.data = dw_arena_copy(&survey->checker->scratch, dw_buf_str(&survey->path));
    if (path.data) {
        dw_nearest_offer(&survey->nearest, path);
        if (dw_str_equal(name, survey->wanted_name))
            survey->same_name = path;
        dw_buf_printf(&survey->all, "%s`%s`", survey->all.len ? ", " : "", path.data);
    }
    dw_buf_truncate(&survey->path, before);
}

static void survey_group(struct survey *survey, const struct dw_event_field *group)
{
    for (size_t i = 0; i < group->field_count; i++) {
        const struct dw_event_field *field = &group->fields[i];
        if (field->kind == DW_FIELD_GROUP) {
            size_t before = descend(survey, field->name);
            survey_group(survey, field);
            dw_buf_truncate(&survey->path, before);
        } else if (field->kind != DW_FIELD_SPREAD) {
            survey_type(survey, field->name, dw_type_simple(DW_NULL));
        } else if (dw_event_spread(survey->action, field)) {
            survey_type(survey, field->name, dw_event_spread(survey->action, field)->type);
        }
    }
}

static void suggest_field(struct dw_checker *checker, struct dw_signature signature,
                          struct dw_names path)
{
    const struct dw_event_schema *events = checker->policy->events;
    for (size_t i = 0; i < events->kind_count; i++) {
        struct dw_type type;
        struct dw_signature other = { signature.action, &events->kinds[i] };
        if (find_field(checker->schema, other, path, &type) && type.kind != DW_RECORD) {
            dw_diag_help(checker->diags, "`::%.*s` has that field", DW_STR_ARGS(other.kind->name));
            return;
        }
    }
    struct survey survey = { .checker = checker,
                             .action = signature.action,
                             .nearest.wanted = dw_str_of(dw_check_show_path(checker, "", path)),
                             .wanted_name = path.items[path.count - 1],
                             .all.limit = 400 };
    survey_group(&survey, &signature.kind->root);
    if (survey.all.len)
        dw_diag_help(checker->diags, "it has %s%s", survey.all.data,
                     survey.all.failed ? ", …" : "");
    dw_diag_suggest(checker->diags, survey.same_name.data ? survey.same_name : survey.nearest.best);
    dw_buf_free(&survey.path);
    dw_buf_free(&survey.all);
}

bool dw_check_field(struct dw_checker *checker, struct dw_signature signature,
                    const struct dw_argument *argument, struct dw_type *out)
{
    bool found = find_field(checker->schema, signature, argument->field, out);
    if (found && out->kind != DW_RECORD)
        return true;
    const char *name = dw_check_show_path(checker, "", argument->field);
    if (found)
        dw_check_report(checker, argument->span, "`%s` is a group of fields; name one of them",
                        name);
    else if (dw_check_report(checker, argument->span, "the `%.*s` event of %s has no field `%s`",
                             DW_STR_ARGS(signature.kind->name),
                             dw_check_show_value(checker, dw_string(signature.action->uid.id)),
                             name))
        suggest_field(checker, signature, argument->field);
    return false;
}
