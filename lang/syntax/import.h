// lang/syntax/import.h: finds what `import "name"` means.
#pragma once

#include "lang/diag.h"

// A rule pack, or else a file in or below the importer's folder. A pack comes first so that no file
// can pose as one; "name.dw" asks for the file. NULL, with a finding at `span`, if there is none.
const struct dw_source *dw_import_read(struct dw_arena *arena, struct dw_span span,
                                       struct dw_str name, bool packs_only, struct dw_diags *diags);

// Whether an import would only repeat `loaded`.
bool dw_import_is_same(const struct dw_source *loaded, const struct dw_source *imported);
