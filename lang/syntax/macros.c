// Macro definitions, and the step from a call to its body and from a parameter to its argument.
//
// A file calls its own macros first, then those of its imports, then the library's. So no file can
// change what another file's rules mean.
#include "base/text.h"
#include "lang/syntax/builder.h"

enum { PARAMETERS_MAX = 64, SUGGESTIONS_MAX = 1000 };

static bool is_reserved(struct dw_str name)
{
    struct dw_str words = DW_STR("decimal datetime duration ip let in where for sum count tp "
                                 "formerly previous since exists true false"),
                  word;
    while (dw_str_split(&words, ' ', &word)) {
        if (dw_str_equal(word, name))
            return true;
    }
    return false;
}

static struct dw_str text_in(const struct dw_builder *builder, const struct dw_macro *macro,
                             const struct dw_node *node)
{
    return dw_place_text(builder, (struct dw_place){ .node = node, .macro = macro });
}

// The position of the parameter called `name`, or the parameter count.
static size_t find_parameter(const struct dw_builder *builder, const struct dw_macro *macro,
                             struct dw_str name)
{
    size_t index = 0;
    for (const struct dw_node *each = macro->parameters->first;
         each && !dw_str_equal(text_in(builder, macro, each), name); each = each->next)
        index++;
    return index;
}

static bool is_provider_name(struct dw_str name)
{
    return memchr(name.data, ':', name.len) != NULL;
}

static void check_parameter_use(struct dw_builder *builder, struct dw_macro *macro,
                                struct dw_place place)
{
    struct dw_nearest nearest = { .wanted = dw_place_text(builder, place) };
    size_t index = find_parameter(builder, macro, nearest.wanted);
    if (index < macro->parameters->count) {
        macro->used |= UINT64_C(1) << index;
        return;
    }
    dw_build_error(builder, place, "`%.*s` has no parameter `%.*s`", DW_STR_ARGS(macro->name),
                   DW_STR_ARGS(nearest.wanted));
    for (const struct dw_node *each = macro->parameters->first; each; each = each->next)
        dw_nearest_offer(&nearest, text_in(builder, macro, each));
    dw_diag_suggest(builder->diags, nearest.best);
}

static void check_body(struct dw_builder *builder, struct dw_macro *macro,
                       const struct dw_node *node)
{
    struct dw_place place = { .node = node };
    if (!dw_build_enter(builder, place))
        return;
    struct dw_str text =
        dw_place_text(builder, node->kind == DW_NODE_CALL ? dw_beside(place, node->first) : place);
    enum dw_function function;

    if (node->kind == DW_NODE_PARAMETER) {
        check_parameter_use(builder, macro, place);
    } else if (node->kind == DW_NODE_TEMPORAL) {
        dw_build_error(builder, place, "a `def cedar` cannot hold a temporal block");
        dw_diag_help(builder->diags, "write a `def temporal`, and call it in `temporal { … }`");
    } else if (node->kind == DW_NODE_CALL && !dw_function_find(text, false, &function)) {
        dw_build_error(builder, place, "a macro's body cannot call a %s",
                       is_provider_name(text) ? "provider" : "macro");
        dw_diag_help(builder->diags, "make the call in the rule, and pass it as an argument");
    } else if (node->kind == DW_NODE_REFERENCE && !memchr(text.data, '.', text.len) &&
               !dw_str_is(text, "principal") && !dw_str_is(text, "resource") &&
               !dw_str_is(text, "_")) {
        dw_build_error(builder, place, "a macro's body cannot use the plain variable `%.*s`",
                       DW_STR_ARGS(text));
        dw_diag_help(builder->diags,
                     "write `$%.*s`, which cannot clash with the caller's variables",
                     DW_STR_ARGS(text));
    }
    for (const struct dw_node *child = node->first; child; child = child->next)
        check_body(builder, macro, child);
    builder->depth--;
}

static enum dw_sort sort_of(const struct dw_node *def)
{
    const struct dw_node *body = def->last;
    if (!def->detail)
        return DW_SORT_EXPRESSION;
    switch (body->kind) {
    case DW_NODE_PARAMETER:
        return DW_SORT_EITHER;
    case DW_NODE_BINARY:
        return body->detail >= DW_ADD ? DW_SORT_VALUE : DW_SORT_CONDITION;
    case DW_NODE_AND:
    case DW_NODE_NOT:
    case DW_NODE_PREDICATE:
    case DW_NODE_FORMERLY:
    case DW_NODE_PREVIOUS:
    case DW_NODE_EVER:
    case DW_NODE_SINCE:
    case DW_NODE_EXISTS:
    case DW_NODE_TP:
        return DW_SORT_CONDITION;
    default:
        return DW_SORT_VALUE;
    }
}

static void define(struct dw_builder *builder, struct dw_macro *macro, const struct dw_node *def)
{
    struct dw_place name = { .node = def->first };
    *macro = (struct dw_macro){ dw_place_text(builder, name), builder->file, .def = def };
    if (!def->first->next)
        return;

    builder->failed = false;
    macro->parameters = def->first->next;
    macro->sort = sort_of(def);
    if (is_reserved(macro->name))
        dw_build_error(builder, name, "`%.*s` is reserved, and cannot name a macro",
                       DW_STR_ARGS(macro->name));
    if (macro->parameters->count > PARAMETERS_MAX) {
        dw_build_error(builder, name, "a macro may have at most %d parameters", PARAMETERS_MAX);
        return;
    }
    size_t index = 0;
    for (const struct dw_node *each = macro->parameters->first; each; each = each->next) {
        struct dw_str parameter = text_in(builder, macro, each);
        if (find_parameter(builder, macro, parameter) != index++)
            dw_build_error(builder, dw_beside(name, each), "there is already a parameter `%.*s`",
                           DW_STR_ARGS(parameter));
    }
    check_body(builder, macro, def->last);
    if (!builder->failed)
        macro->body = def->last;
}

static int compare_macros(const void *left, const void *right)
{
    const struct dw_macro *a = left, *b = right;
    int order = dw_str_compare(a->name, b->name);
    if (order == 0 && a->file != b->file)
        return a->file < b->file ? -1 : 1;
    return order ? order : (a->name.data > b->name.data) - (a->name.data < b->name.data);
}

void dw_macros_collect(struct dw_builder *builder)
{
    for (builder->file = 0; builder->file < builder->file_count; builder->file++) {
        const struct dw_node *item = builder->files[builder->file]->items->first;
        for (; item; item = item->next) {
            if (item->kind != DW_NODE_DEF)
                continue;
            struct dw_macro *macro = DW_PUSH(builder->arena, builder->macros, builder->macro_count);
            if (macro)
                define(builder, macro, item);
        }
    }
    if (builder->macro_count == 0)
        return;

    qsort(builder->macros, builder->macro_count, sizeof *builder->macros, compare_macros);
    size_t kept = 1;
    for (size_t i = 1; i < builder->macro_count; i++) {
        const struct dw_macro *macro = &builder->macros[i], *last = &builder->macros[kept - 1];
        if (macro->file != last->file || !dw_str_equal(macro->name, last->name)) {
            builder->macros[kept++] = *macro;
            continue;
        }
        builder->file = macro->file;
        dw_build_error(builder, (struct dw_place){ .node = macro->def },
                       "there is already a macro `%.*s`", DW_STR_ARGS(macro->name));
    }
    builder->macro_count = kept;
}

static bool is_visible(const struct dw_builder *builder, const struct dw_macro *macro)
{
    return macro->file == 0 || macro->file == builder->file ||
           builder->files[builder->file]->sees[macro->file];
}

static void report_unknown(struct dw_builder *builder, struct dw_place name, enum dw_sort wanted)
{
    struct dw_nearest nearest = { .wanted = dw_place_text(builder, name) };
    enum dw_function function;
    if (wanted == DW_SORT_EXPRESSION && dw_function_find(nearest.wanted, true, &function)) {
        dw_build_error(builder, name, "`%.*s` is a method", DW_STR_ARGS(nearest.wanted));
        dw_diag_help(builder->diags, "write `value.%.*s(…)`", DW_STR_ARGS(nearest.wanted));
        return;
    }
    builder->failed = true;
    if (builder->files[builder->file]->lacks_import)
        return;

    dw_build_error(builder, name, "there is no %s `%.*s`",
                   wanted == DW_SORT_EXPRESSION ? "function or macro" : "macro",
                   DW_STR_ARGS(nearest.wanted));
    for (size_t i = 0; i < builder->macro_count && i < SUGGESTIONS_MAX; i++) {
        if (is_visible(builder, &builder->macros[i]))
            dw_nearest_offer(&nearest, builder->macros[i].name);
    }
    struct dw_str functions = DW_STR("decimal ip datetime duration"), each;
    while (wanted == DW_SORT_EXPRESSION && dw_str_split(&functions, ' ', &each))
        dw_nearest_offer(&nearest, each);
    dw_diag_suggest(builder->diags, nearest.best);
}

static const struct dw_macro *find_macro(struct dw_builder *builder, struct dw_place name,
                                         enum dw_sort wanted)
{
    struct dw_str text = dw_place_text(builder, name);
    size_t at = 0;
    for (size_t end = builder->macro_count; at < end;) {
        size_t middle = at + (end - at) / 2;
        if (dw_str_compare(builder->macros[middle].name, text) < 0)
            at = middle + 1;
        else
            end = middle;
    }

    const struct dw_macro *found = NULL, *rival = NULL;
    for (; at < builder->macro_count && dw_str_equal(builder->macros[at].name, text); at++) {
        const struct dw_macro *macro = &builder->macros[at];
        builder->steps++;
        if (macro->file == builder->file)
            return macro;
        if (is_visible(builder, macro)) {
            rival = found;
            found = macro;
        }
    }
    if (!found)
        report_unknown(builder, name, wanted);
    if (!rival || rival->file == 0)
        return found;
    dw_build_error(builder, name, "both '%s' and '%s' define `%.*s`",
                   builder->files[rival->file]->source->name,
                   builder->files[found->file]->source->name, DW_STR_ARGS(text));
    return NULL;
}

static bool check_sort(struct dw_builder *builder, struct dw_place call,
                       const struct dw_macro *macro, enum dw_sort wanted)
{
    static const char *const sorts[] = { "a Cedar expression", "a temporal condition",
                                         "a temporal value", "temporal" };
    if (macro->sort == wanted || (macro->sort == DW_SORT_EITHER && wanted != DW_SORT_EXPRESSION))
        return true;
    dw_build_error(builder, call, "`%.*s` is %s, but %s is needed here", DW_STR_ARGS(macro->name),
                   sorts[macro->sort], sorts[wanted]);
    if (wanted == DW_SORT_EXPRESSION)
        dw_diag_help(builder->diags, "call it inside `temporal { … }`");
    else if (macro->sort == DW_SORT_VALUE)
        dw_diag_help(builder->diags, "compare it with something, as in `… > 0`");
    return false;
}

static bool calls_macro(const struct dw_builder *builder, struct dw_place place)
{
    if (place.node->kind != DW_NODE_CALL)
        return false;
    struct dw_str name = dw_place_text(builder, dw_beside(place, place.node->first));
    enum dw_function function;
    return !is_provider_name(name) && !dw_function_find(name, false, &function);
}

// An argument that the body never uses is never built, but its calls must still exist.
static void check_unused(struct dw_builder *builder, struct dw_place place, enum dw_sort wanted)
{
    if (!dw_build_enter(builder, place))
        return;
    if (calls_macro(builder, place))
        find_macro(builder, dw_beside(place, place.node->first), wanted);
    for (const struct dw_node *child = place.node->first; child; child = child->next)
        check_unused(builder, dw_beside(place, child), wanted);
    builder->depth--;
}

static bool enter_call(struct dw_builder *builder, struct dw_place *place, enum dw_sort wanted)
{
    const struct dw_node *call = place->node, *arguments = call->last;
    struct dw_place name = dw_beside(*place, call->first);
    const struct dw_macro *macro =
        dw_build_step(builder, name) ? find_macro(builder, name, wanted) : NULL;
    if (!macro || !macro->body) {
        builder->failed = true;
        return false;
    }
    if (arguments->count != macro->parameters->count) {
        dw_build_error(builder, *place, "`%.*s` takes %u argument%s, not %u",
                       DW_STR_ARGS(macro->name), macro->parameters->count,
                       macro->parameters->count == 1 ? "" : "s", arguments->count);
        return false;
    }
    if (!check_sort(builder, *place, macro, wanted))
        return false;

    size_t index = 0;
    for (const struct dw_node *each = arguments->first; each; each = each->next) {
        builder->steps++;
        if (!(macro->used >> index++ & 1))
            check_unused(builder, dw_beside(*place, each), wanted);
    }
    *place = (struct dw_place){ macro->body, macro, call };
    return true;
}

bool dw_macro_argument(struct dw_builder *builder, struct dw_place *place)
{
    while (place->node->kind == DW_NODE_PARAMETER) {
        if (!dw_build_step(builder, *place))
            return false;
        struct dw_str name = dw_place_text(builder, *place);
        if (!place->macro) {
            bool is_slot = dw_str_is(name, "?principal") || dw_str_is(name, "?resource");
            dw_build_error(builder, *place, "`%.*s` can stand only in %s", DW_STR_ARGS(name),
                           is_slot ? "a rule's scope" : "a macro's body");
            return false;
        }
        const struct dw_node *argument = place->call->last->first;
        size_t index = find_parameter(builder, place->macro, name);
        builder->steps += index;
        while (index-- > 0)
            argument = argument->next;
        *place = (struct dw_place){ .node = argument };
    }
    return true;
}

bool dw_macro_expand(struct dw_builder *builder, struct dw_place *place, enum dw_sort wanted)
{
    while (dw_macro_argument(builder, place)) {
        if (!calls_macro(builder, *place))
            return true;
        if (!enter_call(builder, place, wanted))
            return false;
    }
    return false;
}
