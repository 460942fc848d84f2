# shellcheck shell=bash
# What the scripts share. Sourcing it moves to the top of the checkout.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

cache=${XDG_CACHE_HOME:-$HOME/.cache}/buildprof-dev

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

# conda_bin PROGRAM PACKAGE=VERSION...: prints the folder of a program from conda-forge, which it
# installs if need be. Fails, after a skip, if there is no micromamba to install it with.
conda_bin() {
  local prefix=$cache/${2/=/-}
  if [[ ! -x $prefix/bin/$1 ]]; then
    if ! command -v micromamba >/dev/null; then
      skip "there is no micromamba to install $2 with"
      return 1
    fi
    micromamba create -qy -p "$prefix" -c conda-forge "${@:2}" >&2 || die "could not install $2"
  fi
  echo "$prefix/bin"
}

# conda_tool PROGRAM PACKAGE=VERSION: puts a program that Debian lacks on PATH, or fails as above.
conda_tool() {
  local folder
  ! command -v "$1" >/dev/null || return 0
  if ! folder=$(conda_bin "$@"); then
    [[ -z ${CI:-} ]] || exit 1
    return 1
  fi
  PATH+=:$folder
}

# npm_modules PACKAGE@VERSION: prints the folder of modules that has it, which it makes if need be.
npm_modules() {
  local prefix=$cache/${1/@/-}
  if [[ ! -f $prefix/package-lock.json ]]; then
    npm install --prefix "$prefix" --no-audit --no-fund --ignore-scripts "$1" >&2 ||
      skip "could not install $1"
  fi
  echo "$prefix/node_modules"
}

# run_pytest ARGUMENT...: the first python3 on PATH may not be the one that has Debian's packages.
run_pytest() {
  local python
  for python in /usr/bin/python3 python3; do
    if "$python" -c 'import pytest, pytest_timeout, xdist' 2>/dev/null; then
      "$python" -m pytest "$@"
      return
    fi
  done
  die "no python3 has pytest, pytest-timeout and pytest-xdist"
}

# configure FOLDER [CMAKE_OPTION...]: a folder that is already configured keeps its generator.
# A newer compiler's new warning should stop a change, not a user. CI builds the same objects for
# the tests and the packages, so there they are cached.
configure() {
  local options=()
  if [[ -n ${CI:-} ]]; then
    options=(-DBUILDPROF_WERROR=ON)
    ! command -v ccache >/dev/null || options+=("-DCMAKE_C_COMPILER_LAUNCHER=env;CCACHE_DIR=$cache/ccache;CCACHE_BASEDIR=$PWD;CCACHE_NOHASHDIR=1;ccache")
  fi
  CMAKE_GENERATOR=Ninja cmake -S . -B "$@" "${options[@]}" --log-level=WARNING
}

# version: prints the one that this checkout has.
version() {
  sed -n 's/^project(buildprof VERSION \([^ ]*\) .*/\1/p' CMakeLists.txt
}

# What the product is built from.
# shellcheck disable=SC2034
product_source=(CHANGELOG.md CMakeLists.txt LICENSE README.md analysis base cli completions docs
  history importers man model packaging recorder render scripts timeline tracefmt)

# build FOLDER [CMAKE_BUILD_OPTION...]
build() {
  cmake --build "$@" --parallel "$(nproc)"
}
