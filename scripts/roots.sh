# shellcheck shell=bash disable=SC2154 # common.sh sets $cache
# Debian systems in folders: for cross-compiling, for guests, and for trying a clean machine.
# Source it after common.sh. It needs the "roots" group of packages.

# debian SUITE MMDEBSTRAP_OPTION...: prints such a system as a tar file. SUITE may be a backports one.
debian() {
  local suite=${1%-backports} options=()
  # The lists of updates expire when a release is no longer supported.
  # shellcheck disable=SC2016 # the hook's shell expands it
  [[ $suite == "$(own_suite)" ]] || options+=(--setup-hook 'sed -i 1!d "$1"/etc/apt/sources.list')
  # shellcheck disable=SC2016
  [[ $suite == "$1" ]] || options+=(--setup-hook \
    "sed -i 's/\\(.*\\) $suite main/&\\n\\1 $1 main/' "'"$1"/etc/apt/sources.list')
  # It downloads as this machine's apt does, such as through a proxy.
  options+=(--aptopt "$(apt-config dump | grep -E '^Acquire::(https?::|Check-)' || echo ' ')")
  mmdebstrap --quiet "${options[@]}" "${@:2}" "$suite" - || die "could not get Debian $1"
}

# unpacked_root SUITE ARCHITECTURE PACKAGE...: prints a folder with the files of those packages and
# of what they need, which it makes if need be. No program in it is run, so any processor will do.
unpacked_root() {
  local root link target
  root=$cache/$1-$2-$(cksum <<<"${*:3}" | cut -d' ' -f1)
  if [[ ! -d $root ]]; then
    say "Unpacking Debian $1 for $2: $3${4:+ and others}"
    rm -rf "$root.new"
    mkdir -p "$root.new"
    # shellcheck disable=SC2016
    debian "$1" --variant=extract --architectures="$2" --include="${*:3}" \
      --extract-hook='for deb in "$1"/var/cache/apt/archives/*-dev_*.deb; do
        [ -f "$deb" ] || continue
        owner=$(dpkg-deb -W --showformat="\${Package} \${source:Package}=\${source:Version}" "$deb")
        dpkg-deb -c "$deb" | sed -n "s|^-.* \.\(/.*\.a\)$|\1 $owner|p"
      done >"$1/static-libraries"' \
      --setup-hook='for d in bin lib lib64 sbin; do mkdir -p "$1/usr/$d"; ln -s "usr/$d" "$1"; done' |
      tar -x --exclude=./dev --exclude=./usr/share/{locale,man} -C "$root.new" || exit
    # An absolute link would lead out of it.
    find "$root.new" -lname '/*' -printf '%p\0%l\0' |
      while IFS= read -rd '' link && IFS= read -rd '' target; do
        ln -sfnr "$root.new$target" "$link"
      done
    mv -T "$root.new" "$root"
  fi
  echo "$root"
}

# owner_of ROOT FILE: prints "PACKAGE SOURCE=VERSION" for a static library in an unpacked root or, if
# ROOT is empty, of this machine.
owner_of() {
  if [[ $1 ]]; then
    awk -v file="${2#"$1"}" '$1 == file { print $2, $3 }' "$1/static-libraries"
  else
    dpkg-query -W -f '${Package} ${source:Package}=${source:Version}\n' "$(dpkg-query -S "$2" | sed 's/: .*//')"
  fi
}

# clean_root FOLDER SUITE: installs there the least system that has apt. It needs root.
clean_root() {
  say "Installing a clean Debian $2"
  mkdir -p "$1"
  debian "$2" --variant=apt | tar -x -C "$1"
  # It trusts what this machine's owner has added.
  [[ ! -d /usr/local/share/ca-certificates ]] ||
    cp -r --parents /usr/local/share/ca-certificates "$1"
}

# in_root FOLDER COMMAND...: runs it there as root, with none of this shell's variables. The
# folder is moved over /, since user namespaces are refused in a mere chroot. Nothing that the
# command starts outlives it.
in_root() {
  # shellcheck disable=SC2016
  unshare --mount --pid --fork --kill-child sh -ec '
    mount --bind "$0" "$0"
    cd "$0"
    mount -t proc proc proc
    mount --rbind /dev dev
    mount --rbind /sys sys
    cp /etc/hosts /etc/resolv.conf etc
    mount --move . /
    chroot . env -i HOME=/root PATH=/usr/local/bin:/usr/bin:/usr/sbin LANG=C.UTF-8 "$@"
    exit' "$@"
}

# The release of Debian that this machine has.
own_suite() {
  sed -n 's/^VERSION_CODENAME=//p' /etc/os-release
}

# The packages of the libraries that the product links.
library_packages() {
  packages build | awk '$1 ~ /-dev$/ { print $1 }'
}

# configure_aarch64 FOLDER [CMAKE_OPTION...]: like configure, against the libraries in $sysroot.
configure_aarch64() {
  local triple=aarch64-linux-gnu libraries
  mapfile -t libraries < <(library_packages)
  sysroot=$(unpacked_root "$(own_suite)" arm64 "${libraries[@]}" libcriterion-dev)
  # CMake would keep the libraries that it found in an earlier one.
  grep -qsF "CMAKE_SYSROOT:UNINITIALIZED=$sysroot" "$1/CMakeCache.txt" || rm -rf "$1"
  export PKG_CONFIG_SYSROOT_DIR=$sysroot
  export PKG_CONFIG_LIBDIR=$sysroot/usr/lib/$triple/pkgconfig:$sysroot/usr/share/pkgconfig
  configure "$@" -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 \
    -DCMAKE_SYSROOT="$sysroot" -DCMAKE_FIND_ROOT_PATH_MODE_{LIBRARY,INCLUDE}=ONLY \
    -DCMAKE_FIND_ROOT_PATH_MODE_PROGRAM=NEVER -DCMAKE_C_COMPILER=$triple-gcc
}

build_aarch64_tests() (
  configure_aarch64 build-aarch64 -DBUILD_TESTING=ON
  build build-aarch64 --target recorder_tests
)
