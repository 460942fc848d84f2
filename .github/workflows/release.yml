# Publishes the packages when a version is tagged. The Action takes its binary from here.
name: Release

on:
  push:
    tags: ["v*.*.*"]

permissions:
  contents: write

jobs:
  release:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    # As in ci.yml. The packages are tried in clean roots, which need privileges.
    container:
      image: debian:12
      options: --privileged --init
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends bzip2 ca-certificates gh git
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - run: git config --global --add safe.directory '*'
      - uses: mamba-org/setup-micromamba@v3
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
      - name: Check the tag
        shell: bash
        run: source scripts/common.sh && [[ $GITHUB_REF_NAME == "v$(version)" ]]
      - run: scripts/test-packages
      - name: Make the packages
        run: |
          sed -i 's/^Types: deb$/Types: deb deb-src/' /etc/apt/sources.list.d/debian.sources
          apt-get update
          scripts/package --library-sources
      - run: gh release create "$GITHUB_REF_NAME" --notes-file CHANGELOG.md build-dist/*
        env:
          GH_TOKEN: ${{ github.token }}
