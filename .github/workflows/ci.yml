name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

env:
  WANDB_MODE: disabled

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: constraints.txt
      - name: Tests, lint and the manual (make test, make lint, make docs)
        run: .ci/run
      - name: Smoke tests on tiny environments
        run: make smoke

  macos:
    runs-on: macos-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: constraints.txt
      - name: Smoke tests on tiny environments
        run: make smoke
      - name: The quick tests, since some slow ones need Linux
        run: make test ARGS="-m 'not slow'"
