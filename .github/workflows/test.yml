name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  # Lint and every test, with Arm code under QEMU and a Windows program under Wine.
  whole:
    runs-on: ubuntu-24.04
    container: python:3.11-bookworm
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - run: .ci/run

  # The tests that need only Python, on each kind of machine. Each also runs the stored .om files of
  # tests/compat, which were compiled on x86-64 Linux.
  portable:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, windows-2025]
        python: ["3.11", "3.13"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - run: python -m pip install . expecttest hypothesis "ml_dtypes>=0.7" onnxruntime pytest scipy
      - run: python -m pytest "@.github/portable-tests.txt"
