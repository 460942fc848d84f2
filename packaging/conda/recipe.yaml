# For rattler-build; scripts/package runs it. It repackages the static tarball, so it needs no other
# package, not even libiberty and scdoc, which building from source would.
package:
  name: buildprof
  version: ${{ env.get("BUILDPROF_VERSION") }}

source:
  path: ${{ env.get("BUILDPROF_TARBALL") }}

build:
  # A release has the packages of both processors side by side.
  string: static_${{ "aarch64" if target_platform == "linux-aarch64" else "x86_64" }}
  script: cp -r bin share "$PREFIX"
  dynamic_linking:
    binary_relocation: false

tests:
  - script: buildprof --strict --no-open -- true

about:
  summary: Records any Linux build and shows where the time went
  license: MIT AND LGPL-2.1-or-later
  license_file: share/doc/buildprof/copyright
