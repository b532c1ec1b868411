name: Newest CLIs

on:
  schedule:
    - cron: "17 4 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  behaviour:
    strategy:
      fail-fast: false
      matrix:
        runtime: [claude, codex, gemini, opencode, copilot]
    runs-on: ubuntu-latest
    container:
      image: nikolaik/python-nodejs:python3.11-nodejs20
      options: --privileged
    timeout-minutes: 25
    steps:
      - uses: actions/checkout@v4
      - run: apt-get update && apt-get install -y --no-install-recommends chromium iproute2 tmux
      - run: scripts/test-newest ${{ matrix.runtime }}
