#!/bin/sh
# Prints C source that holds the given files, for dw_source_builtin_at.
set -eu

echo '#include "lang/diag.h"'
index=0
for file; do
    echo "static const unsigned char text${index}[] = {"
    od -An -v -tu1 "$file" | sed 's/[0-9][0-9]*/&,/g'
    echo '0 };'
    index=$((index + 1))
done

echo 'static const struct dw_source sources[] = {'
index=0
for file; do
    echo "{ .name = \"$file\", .builtin = true,"
    echo "  .text = { (const char *)text$index, sizeof text$index - 1 } },"
    index=$((index + 1))
done
cat <<'END'
};

const struct dw_source *dw_source_builtin_at(size_t index)
{
    return index < DW_COUNT(sources) ? &sources[index] : NULL;
}
END
