# shellcheck shell=bash
# Shared by the scripts. All that it prints goes to standard error, which leaves standard output to
# the results.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)

# shellcheck disable=SC2034 # Where fetched programs are kept, for the scripts that source this.
tools=${XDG_CACHE_HOME:-$HOME/.cache}/kerf

say() { printf '==> %s\n' "$*" >&2; }

die() {
  printf 'error: %s\n' "$*" >&2
  exit 1
}

have() { command -v "$1" >/dev/null; }

cores() { echo "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}"; }

# from_conda FOLDER [OPTION...] PACKAGE...
from_conda() {
  micromamba create --yes --quiet --override-channels --channel conda-forge --prefix "$@" >&2
}

# configure PRESET [CMAKE_ARGUMENT...]
configure() {
  cmake -S "$root" --preset "$@" --log-level=WARNING >/dev/null
}

version() { sed -n 's/^project(kerf VERSION \([0-9.]*\).*/\1/p' "$root/CMakeLists.txt"; }
