// The set-up that the fuzzers of schemas and data share.
#pragma once

#include "lang/types/conform.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

struct fuzz_input {
    struct dw_arena arena;
    struct dw_diags diags;
};

static inline void fuzz_input_free(struct fuzz_input *input)
{
    dw_autobuf struct dw_buf printed = { 0 };
    dw_diags_print(&printed, &input->diags);
    dw_diags_free(&input->diags);
    dw_arena_free(&input->arena);
}

#define FUZZ_INPUT(name) DW_CLEANUP(fuzz_input_free) struct fuzz_input name = { 0 }

static inline const struct dw_source *fuzz_source(struct fuzz_input *input, const void *data,
                                                  size_t size)
{
    return dw_source_from_text(&input->arena, "input", (struct dw_str){ data, size },
                               &input->diags);
}

// A reader fails exactly when it reports an error.
static inline bool fuzz_outcome(const struct fuzz_input *input, bool ok)
{
    if (ok != (input->diags.errors == 0))
        abort();
    return ok;
}

static inline const struct dw_schema *fuzz_schema(struct fuzz_input *input)
{
    static const char text[] =
        "entity Team in Team; entity Level enum [\"low\"]; entity Repo;"
        "entity User in Team { boss?: User, ip?: ipaddr, level?: Level, at?: { t: datetime } }"
        "  tags Set<decimal>;"
        "action All; action Push in All appliesTo { principal: [User, Team], resource: Repo,"
        "  context: { input: { b: String, n?: Long, s?: Set<Long> }, output?: { ok: Bool } } };";
    const struct dw_schema *schema =
        dw_schema_parse(&input->arena, fuzz_source(input, text, strlen(text)), &input->diags);
    if (!schema)
        abort();
    return schema;
}
