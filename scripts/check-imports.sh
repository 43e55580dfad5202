#!/bin/sh
# Fails if a part includes a header of a part that it may not use.
set -u
status=0

may_use() {
    part=$1
    [ -d "$part" ] || return 0
    allowed=$(echo "$*" | tr ' ' '|')
    if grep -rnE '^#include "' "$part" | grep -vE "#include \"($allowed)/"; then
        echo "$part/ may include only: $*" >&2
        status=1
    fi
}

may_use base
may_use lang base stdlib
may_use engine lang base
may_use config base
may_use enforce engine config lang base
may_use gateway config base
exit $status
