#!/bin/sh
# Installs those of the named Debian or Ubuntu packages that are missing.
# "a/b" means a where the distribution has it, else b.
set -eu

if ! command -v dpkg-query >/dev/null; then
    echo "setup: this is not Debian or Ubuntu; make sure that these are installed: $*" >&2
    exit 0
fi

as_root() {
    if [ "$(id -u)" -eq 0 ]; then "$@"; else sudo "$@"; fi
}

installed() {
    dpkg-query -W -f '${db:Status-Status}\n' "$1" 2>/dev/null | grep -qx installed
}

missing=
for wanted in "$@"; do
    installed "${wanted%/*}" || installed "${wanted#*/}" || missing="$missing $wanted"
done
[ -n "$missing" ] || exit 0

echo "setup: installing with apt-get (through sudo, unless you are root):$missing"
as_root apt-get update -qq
set --
for wanted in $missing; do
    if apt-cache show "${wanted%/*}" 2>/dev/null | grep -q '^Package:'; then
        set -- "$@" "${wanted%/*}"
    else
        set -- "$@" "${wanted#*/}"
    fi
done
as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "$@"
