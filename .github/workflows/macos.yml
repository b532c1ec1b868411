name: macOS

on:
  push:
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  macos:
    runs-on: macos-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - run: brew install tmux uv

      - name: Install it, and run a handoff under launchd
        run: |
          uv tool install "git+file://$PWD"
          export PATH="$(uv tool dir --bin):$PATH"
          git init "$RUNNER_TEMP/shop"
          cd "$RUNNER_TEMP/shop"
          git -c user.name=CI -c user.email=ci@fleet.example commit --allow-empty -m Start
          fleet service install
          plutil -lint ~/Library/LaunchAgents/fleet-handoffs.plist
          fleet launch first --runtime stand-in --worktree .
          fleet service restart
          fleet handoff request first --wait
          fleet uninstall --all
          test ! -e ~/Library/LaunchAgents/fleet-handoffs.plist

      - name: Show the service's log
        if: failure()
        run: cat ~/Library/Application\ Support/fleet-handoffs/service.log

      # The real CLIs' lab and the test of the systemd unit need Linux.
      - name: Test
        if: success() || failure()
        run: >-
          scripts/test -m "not nightly" -k "not systemd"
          tests/fleet/client/test_autostart.py tests/fleet/client/test_here.py
          tests/fleet/client/test_identity.py tests/fleet/client/test_leaving.py
          tests/fleet/client/test_settings.py tests/fleet/install tests/fleet/worker/test_wakefulness.py
