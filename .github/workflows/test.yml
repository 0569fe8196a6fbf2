name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

defaults:
  run:
    shell: bash

jobs:
  # The browsers and servers that .ci/run installs are Debian's.
  everything:
    runs-on: ubuntu-latest
    container: python:3.11-bookworm
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - run: .ci/run

  workflows:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - run: go run github.com/rhysd/actionlint/cmd/actionlint@v1.7.12

  system:
    strategy:
      fail-fast: false
      matrix:
        os: [windows-latest, macos-latest, macos-15-intel, ubuntu-24.04-arm]
        python: ["3.11", "3.15"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - name: Install as an author does, with nothing compiled
        run: python -m pip install --only-binary ':all:' .
      - run: .ci/first-steps
      - run: python -m pip install -e ".[dev]"
      - run: python -m pytest -q -n auto
      - run: python -m pytest -q -m real_model
