# shellcheck shell=bash
# What the scripts share. Sourcing it moves to the top of the checkout.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

say() {
  printf '== %s\n' "$*" >&2
}

die() {
  printf '%s: %s\n' "$0" "$*" >&2
  exit 1
}

# Reports something that cannot be done on this machine, which in CI is a failure.
skip() {
  [[ -z ${CI:-} ]] || die "$*"
  say "SKIPPED: $*"
}

# packages GROUP...: prints the rows of those groups as "PACKAGE [PROGRAM]".
packages() {
  awk -v groups=" $* " 'NF && index(groups, " " $1 " ") { print $2, $3 }' scripts/packages.txt
}

# configure FOLDER [CMAKE_OPTION...]: a folder that is already configured keeps its generator.
configure() {
  CMAKE_GENERATOR=Ninja cmake -S . -B "$@" --log-level=WARNING
}

# build FOLDER [CMAKE_BUILD_OPTION...]
build() {
  cmake --build "$@" --parallel "$(nproc)"
}
