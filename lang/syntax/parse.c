// Reads a policy's files and their imports, then builds its rules in order.
#include "lang/syntax/builder.h"
#include "lang/syntax/import.h"

// With the written trees and the copies of the text, this keeps a refusal under 256 MB.
enum { POLICY_BYTES = 112 << 20 };
_Static_assert(DW_FILES_MAX <= 256, "an import node holds its file's index in a byte");

struct loader {
    struct dw_builder builder;
    const struct dw_parse_options *options;
    size_t bytes, imported_bytes, rules;
    bool library_defines_ever;
};

static const struct dw_span nowhere;

static bool too_large(struct loader *loader, struct dw_span span)
{
    dw_diag_error(loader->builder.diags, span,
                  "a policy may have at most %d MiB of text in %d files", DW_POLICY_BYTES_MAX >> 20,
                  DW_FILES_MAX - 1);
    return false;
}

static bool out_of_memory(struct loader *loader)
{
    dw_diag_error(loader->builder.diags, nowhere, "the policy does not fit in its share of memory");
    return false;
}

static bool add_file(struct loader *loader, const struct dw_source *source, struct dw_span origin)
{
    struct dw_builder *builder = &loader->builder;
    struct dw_policy *policy = builder->policy;
    loader->bytes += source->builtin ? 0 : source->text.len;
    if (builder->file_count == DW_FILES_MAX || loader->bytes > DW_POLICY_BYTES_MAX)
        return too_large(loader, origin);

    struct dw_file *file = DW_NEW(builder->scratch, struct dw_file);
    if (!file ||
        !(file->source = source->builtin ? source : dw_source_copy(builder->arena, source)))
        return out_of_memory(loader);
    if (builder->file_count > 0) {
        const struct dw_source **slot =
            DW_PUSH(builder->arena, policy->sources, policy->source_count);
        if (!slot)
            return out_of_memory(loader);
        *slot = file->source;
    }
    builder->files[builder->file_count++] = file;
    file->items =
        dw_tree_read(builder->scratch, file->source, loader->library_defines_ever, builder->diags);
    return file->items != NULL;
}

static bool add_library(struct loader *loader)
{
    const struct dw_source *library = loader->options->macros;
    if (!add_file(loader, library ? library : dw_source_builtin("macros.dw"), nowhere))
        return false;
    struct dw_builder *builder = &loader->builder;
    for (const struct dw_node *item = builder->files[0]->items->first; item; item = item->next) {
        struct dw_str name = dw_place_text(builder, (struct dw_place){ .node = item });
        loader->library_defines_ever |= item->kind == DW_NODE_DEF && dw_str_is(name, "ever");
    }
    return true;
}

// Leaves the imported file's index in the node's `detail`, or 0 if it could not be read.
static bool add_import(struct loader *loader, struct dw_node *import)
{
    struct dw_builder *builder = &loader->builder;
    struct dw_policy *policy = builder->policy;
    struct dw_file *importer = builder->files[builder->file];
    struct dw_place string = { .node = import->first };
    struct dw_span span = dw_place_span(builder, string);
    struct dw_span *noted = DW_PUSH(builder->arena, policy->imports, policy->import_count);
    if (!noted)
        return out_of_memory(loader);
    *noted = dw_place_span(builder, (struct dw_place){ .node = import });

    dw_autoarena struct dw_arena arena = { 0 };
    builder->failed = false;
    struct dw_str name = dw_build_string(builder, string);
    const struct dw_source *source =
        builder->failed
            ? NULL
            : dw_import_read(&arena, span, name, loader->options->packs_only, builder->diags);
    if (!source) {
        importer->lacks_import = true;
        return !builder->stopped;
    }

    size_t index = 1;
    while (index < builder->file_count && !dw_import_is_same(builder->files[index]->source, source))
        index++;
    import->detail = (uint8_t)index;
    if (index == builder->file_count && !add_file(loader, source, span))
        return false;
    importer->sees[index] = true;
    // A repeated import adds no text, but was read all the same.
    loader->imported_bytes += source->text.len + 4096;
    return loader->imported_bytes <= 4 * DW_POLICY_BYTES_MAX || too_large(loader, span);
}

// Files are added as this walks them, so it reaches the imports of imports.
static bool add_imports(struct loader *loader)
{
    struct dw_builder *builder = &loader->builder;
    for (builder->file = 1; builder->file < builder->file_count; builder->file++) {
        struct dw_node *item = builder->files[builder->file]->items->first;
        for (; item; item = item->next) {
            loader->rules += item->kind == DW_NODE_RULE;
            if (item->kind == DW_NODE_IMPORT && !add_import(loader, item))
                return false;
        }
    }
    return true;
}

// A file also sees the macros that its imports see.
static void share_macros(struct dw_builder *builder)
{
    for (size_t via = 1; via < builder->file_count; via++) {
        for (size_t from = 1; from < builder->file_count; from++) {
            struct dw_file *file = builder->files[from];
            for (size_t to = 1; file->sees[via] && to < builder->file_count; to++)
                file->sees[to] |= builder->files[via]->sees[to];
        }
    }
}

// An import's rules go where it is first imported.
static void build_file(struct dw_builder *builder, size_t index)
{
    struct dw_file *file = builder->files[index];
    if (file->built)
        return;
    file->built = true;
    for (const struct dw_node *item = file->items->first; item && !builder->stopped;
         item = item->next) {
        builder->file = index;
        if (item->kind == DW_NODE_RULE)
            dw_build_rule(builder, item);
        else if (item->kind == DW_NODE_IMPORT && item->detail > 0)
            build_file(builder, item->detail);
    }
}

static bool load(struct loader *loader, const struct dw_source *const *sources, size_t count)
{
    struct dw_builder *builder = &loader->builder;
    if (!add_library(loader))
        return false;
    for (size_t i = 0; i < count; i++) {
        if (!add_file(loader, sources[i], nowhere))
            return false;
    }
    if (!add_imports(loader))
        return false;
    share_macros(builder);
    dw_macros_collect(builder);

    builder->policy->rules = DW_NEW_ARRAY(builder->arena, struct dw_rule, loader->rules);
    if (builder->arena->failed)
        return out_of_memory(loader);
    for (size_t i = 1; i <= count; i++)
        build_file(builder, i);
    return !builder->stopped;
}

struct dw_policy *dw_policy_parse(const struct dw_source *const *sources, size_t count,
                                  const struct dw_parse_options *options, struct dw_diags *diags)
{
    static const struct dw_parse_options defaults;
    dw_autoarena struct dw_arena scratch = { .limit = DW_TREE_BYTES_MAX };
    struct dw_policy *policy = calloc(1, sizeof *policy);
    struct loader loader = {
        .builder = { .policy = policy, .scratch = &scratch, .diags = diags },
        .options = options ? options : &defaults,
    };
    if (!policy) {
        out_of_memory(&loader);
        return NULL;
    }

    size_t errors = diags->errors, findings = diags->count;
    loader.builder.arena = &policy->arena;
    policy->arena.limit = POLICY_BYTES;
    bool whole = load(&loader, sources, count);
    policy->arena.limit = 0;
    whole = whole && (diags->errors == errors || loader.options->keep_sound_rules);
    dw_diags_sort(diags, findings);
    if (whole)
        return policy;
    dw_policy_free(policy);
    return NULL;
}

void dw_policy_free(struct dw_policy *policy)
{
    if (policy)
        dw_arena_free(&policy->arena);
    free(policy);
}
