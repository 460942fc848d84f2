name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    # Debian 12 fixes the versions of the formatter and linters, and has arm64 libraries.
    # The tests need privileges for fanotify, namespaces and chroot.
    container:
      image: debian:12
      options: --privileged --init
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends bzip2 ca-certificates git
      - uses: actions/checkout@v6
      - run: git config --global --add safe.directory '*'
      - uses: mamba-org/setup-micromamba@v3
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
      - run: bash .ci/run
        env:
          # The public samples and the offline Perfetto are not in the repository. The tests that
          # need them are reported as skipped; any other skip still fails the run.
          BUILDPROF_SHARED_OPTIONAL: "1"
