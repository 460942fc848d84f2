# Watches buildprof's own build with its own Action, which also lets actionlint check action.yml.
name: Build time

on:
  push:
    branches: [main]
  pull_request:

permissions:
  actions: read
  contents: read
  pull-requests: write

jobs:
  build-time:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
      - run: scripts/setup
      - uses: ./
        with:
          command: |
            cmake -S . -B build -G Ninja -DBUILD_TESTING=OFF
            ninja -C build
          artifact-name: build-time
          retention-days: 30
          baseline: main
