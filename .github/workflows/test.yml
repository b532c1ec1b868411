name: Test

on:
  push:
  pull_request:
  schedule:
    - cron: "17 2 * * *"

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    # Debian and root: the tests need its Chromium, and a network namespace of their own.
    container:
      image: nikolaik/python-nodejs:python3.11-nodejs20
      options: --privileged
    timeout-minutes: ${{ github.event_name == 'schedule' && 90 || 35 }}
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      # Installs the programs, then calls scripts/test
      - run: .ci/run ${{ github.event_name == 'schedule' && '--all' || '' }}
