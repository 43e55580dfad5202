// A policy's rules and its event schema's pins in words.
#include "lang/print/explainer.h"
#include "lang/print/findings.h"
#include "lang/print/unparse.h"
#include "lang/types/event_schema.h"
#include "lang/types/schema.h"

static void say_scope(const struct dw_explainer *explainer, struct dw_draft *draft,
                      const char *role, const struct dw_scope *scope)
{
    struct dw_str noun = scope->type.len ? dw_short_type(explainer, scope->type) : dw_str_of(role);
    if (scope->kind != DW_SCOPE_EQ)
        dw_say(draft, "any %.*s%s", DW_STR_ARGS(noun), scope->kind == DW_SCOPE_IN ? " in " : "");
    else if (strcmp(role, "action") != 0)
        dw_say(draft, "the %s %s", role, scope->is_slot ? "given by " : "");
    if (scope->is_slot)
        dw_say(draft, "the ?%s slot", role);
    else if (scope->kind == DW_SCOPE_IN && scope->uid_count == 0)
        dw_say(draft, "[]");
    for (size_t i = 0; i < scope->uid_count; i++) {
        dw_say_joint(draft, i, scope->uid_count, "or");
        dw_say_uid(explainer, draft, &scope->uids[i]);
    }
}

static const struct dw_phrase *annotation_phrase(struct dw_arena *arena,
                                                 const struct dw_annotation *annotation)
{
    struct dw_draft draft = { .arena = arena };
    dw_say(&draft, "(@%.*s%s", DW_STR_ARGS(annotation->name), annotation->value.len ? ": " : "");
    if (annotation->value.len > 0)
        dw_say_quoted(&draft, annotation->value);
    dw_say(&draft, ")");
    return dw_draft_end(&draft, DW_LAYOUT_INLINE, DW_NO_SPAN);
}

static const struct dw_phrase *clause_phrase(struct dw_explainer *explainer,
                                             const struct dw_clause *clause)
{
    struct dw_draft draft = { .arena = explainer->arena };
    dw_say_child(&draft, clause->unless ? "unless: " : "when: ",
                 dw_explain_expr(explainer, clause->condition));
    bool is_temporal = clause->condition->kind == DW_EXPR_TEMPORAL;
    return dw_draft_end(&draft, is_temporal ? DW_LAYOUT_BLOCK : DW_LAYOUT_HANGING, clause->span);
}

static const struct dw_phrase *rule_phrase(struct dw_explainer *explainer,
                                           const struct dw_rule *rule, size_t index)
{
    struct dw_draft draft = { .arena = explainer->arena };
    if (rule->id.len > 0) {
        dw_say(&draft, "@id(");
        dw_say_quoted(&draft, rule->id);
        dw_say(&draft, ")");
    } else {
        dw_say(&draft, "Rule %zu", index + 1);
    }
    dw_say_row_end(&draft);
    dw_say(&draft, "%s ", rule->forbid ? "FORBID" : "PERMIT");
    say_scope(explainer, &draft, "principal", &rule->principal);
    dw_say(&draft, " to perform ");
    say_scope(explainer, &draft, "action", &rule->action);
    dw_say(&draft, " on ");
    say_scope(explainer, &draft, "resource", &rule->resource);
    for (size_t i = 0; i < rule->annotation_count; i++) {
        if (!dw_str_is(rule->annotations[i].name, "id"))
            dw_say_child(&draft, " ", annotation_phrase(draft.arena, &rule->annotations[i]));
    }
    for (size_t i = 0; i < rule->clause_count; i++)
        dw_say_child(&draft, " ", clause_phrase(explainer, &rule->clauses[i]));
    return dw_draft_end(&draft, DW_LAYOUT_BLOCK, rule->span);
}

// NULL unless the pin asks for the request's own value of that field.
static const char *pin_preposition(const struct dw_pin *pin)
{
    if (pin->root == DW_VAR_CONTEXT)
        return dw_names_are_same(pin->field, pin->path) ? "with" : NULL;
    if (pin->field.count > 1 || pin->path.count > 0)
        return NULL;
    if (pin->root == DW_VAR_PRINCIPAL)
        return dw_str_is(pin->field.items[0], "callerPrincipal") ? "from" : NULL;
    return dw_str_is(pin->field.items[0], "callerResource") ? "on" : NULL;
}

static void say_pin(struct dw_explainer *explainer, struct dw_draft *draft,
                    const struct dw_pin *pin)
{
    const char *preposition = pin_preposition(pin);
    if (!preposition) {
        dw_say(draft, "whose ");
        dw_say_field(explainer, draft, pin->field);
        dw_say(draft, " is ");
        dw_say_path(explainer, draft, pin->root, pin->path);
        return;
    }
    dw_say(draft, "%s this request's ", preposition);
    if (pin->root == DW_VAR_CONTEXT)
        dw_say_field(explainer, draft, pin->field);
    else
        dw_say(draft, "%s", dw_variable_spelling(pin->root));
}

static const struct dw_phrase *pins_phrase(struct dw_explainer *explainer,
                                           const struct dw_event_kind *kind, struct dw_str name)
{
    struct dw_draft draft = { .arena = explainer->arena };
    dw_say(&draft, "Only past %.*s%sevents ", DW_STR_ARGS(name), name.len > 0 ? " " : "");
    // Those with a preposition come first.
    for (size_t said = 0, i = 0; i < 2 * kind->pin_count; i++) {
        const struct dw_pin *pin = &kind->pins[i % kind->pin_count];
        if ((pin_preposition(pin) != NULL) != (i < kind->pin_count))
            continue;
        dw_say(&draft, "%s", said++ > 0 ? " and " : "");
        say_pin(explainer, &draft, pin);
    }
    dw_say(&draft, " count.");
    return dw_draft_end(&draft, DW_LAYOUT_INLINE, DW_NO_SPAN);
}

static bool pin_alike(const struct dw_event_kind *a, const struct dw_event_kind *b)
{
    bool alike = a->pin_count == b->pin_count;
    for (size_t i = 0; alike && i < a->pin_count; i++)
        alike = a->pins[i].root == b->pins[i].root &&
                dw_names_are_same(a->pins[i].field, b->pins[i].field) &&
                dw_names_are_same(a->pins[i].path, b->pins[i].path);
    return alike;
}

static const struct dw_phrase *preamble_phrase(struct dw_explainer *explainer,
                                               const struct dw_event_schema *events)
{
    bool alike = true, pinned = false;
    for (size_t i = 0; i < events->kind_count; i++) {
        alike &= pin_alike(&events->kinds[0], &events->kinds[i]);
        pinned |= events->kinds[i].pin_count > 0;
    }
    if (alike)
        return pinned ? pins_phrase(explainer, events->kinds, DW_STR("")) : NULL;
    struct dw_draft draft = { .arena = explainer->arena };
    for (size_t i = 0; i < events->kind_count; i++) {
        const struct dw_event_kind *kind = &events->kinds[i];
        if (kind->pin_count > 0)
            dw_say_child(&draft, draft.count ? " " : "", pins_phrase(explainer, kind, kind->name));
    }
    return dw_draft_end(&draft, DW_LAYOUT_BLOCK, DW_NO_SPAN);
}

// With its `::`. Empty if there is none, or more than one.
static struct dw_str only_namespace(const struct dw_schema *schema)
{
    struct dw_str only = { 0 };
    for (size_t i = 0; schema && i < schema->entity_type_count; i++) {
        struct dw_str name = schema->entity_types[i].name;
        while (name.len > 0 && !dw_str_ends(name, DW_STR("::")))
            name.len--;
        if (name.len > 0 && only.len > 0 && !dw_str_equal(name, only))
            return (struct dw_str){ 0 };
        only = name.len > 0 ? name : only;
    }
    return only;
}

bool dw_explain(struct dw_arena *arena, const struct dw_policy *policy,
                const struct dw_schema *schema, const struct dw_event_schema *events,
                struct dw_explanation *out)
{
    struct dw_explainer explainer = { .arena = arena, .dropped = only_namespace(schema) };
    *out = (struct dw_explanation){
        .preamble = policy->leaf_count > 0 ? preamble_phrase(&explainer, events) : NULL,
        .rules = DW_NEW_ARRAY(arena, const struct dw_phrase *, policy->rule_count),
        .count = policy->rule_count,
    };
    size_t of_pins = explainer.outer_count;
    for (size_t i = 0; i < policy->rule_count && !arena->failed; i++) {
        explainer.outer_count = of_pins;
        out->rules[i] = rule_phrase(&explainer, &policy->rules[i], i);
        // A name that came late may be one that an earlier `input.x` went by.
        if (explainer.outer_count > of_pins)
            out->rules[i] = rule_phrase(&explainer, &policy->rules[i], i);
    }
    return !arena->failed;
}

void dw_explanation_print(struct dw_buf *out, struct dw_explanation explanation)
{
    if (explanation.preamble)
        dw_phrase_print(out, explanation.preamble);
    for (size_t i = 0; i < explanation.count; i++) {
        dw_buf_add_text(out, i > 0 || explanation.preamble ? "\n\n" : "");
        dw_phrase_print(out, explanation.rules[i]);
    }
}

json_t *dw_explanation_json(struct dw_explanation explanation)
{
    json_t *rules = json_array();
    for (size_t i = 0; i < explanation.count; i++)
        dw_json_push(&rules, dw_phrase_json(explanation.rules[i]));
    return json_pack("{s:o,s:o}", "preamble",
                     explanation.preamble ? dw_phrase_json(explanation.preamble) : json_null(),
                     "rules", rules);
}
