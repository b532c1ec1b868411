name: Test

on: [push, pull_request]

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    # Debian and root: the tests need its Chromium, and a network namespace of their own.
    container:
      image: nikolaik/python-nodejs:python3.11-nodejs20
      options: --privileged
    timeout-minutes: 25
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: .ci/run # installs the programs, then calls scripts/test
