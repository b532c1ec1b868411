MOVED = {
    "fleet.console:on_screen": "fleet.moved.worker_leftovers:on_screen",
    "fleet.dispatch:ask_about": "fleet.moved.worker_leftovers:ask_about",
    "fleet.sends:in_the_composer": "fleet.moved.worker_leftovers:in_the_composer",
    "fleet.worker.binding:START_SECONDS": "fleet.worker.launching:START_SECONDS",
    "fleet.worker.binding:dead_pane": "fleet.worker.launching:dead_pane",
    "fleet.worker.binding:launch": "fleet.worker.launching:launch",
    "fleet.worker.binding:start": "fleet.worker.launching:start",
    "fleet.worker.host:HEARTBEAT_SECONDS": "fleet.worker.presence:HEARTBEAT_SECONDS",
    "fleet.worker.host:MOST_MOVES": "fleet.worker.attending:MOST_MOVES",
    "fleet.worker.host:SWEEP_SECONDS": "fleet.worker.scheduler:SWEEP_SECONDS",
    "fleet.worker.host:THREADS": "fleet.worker.lanes:THREADS",
}
