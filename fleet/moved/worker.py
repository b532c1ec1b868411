MOVED = {
    "fleet.console:on_screen": "fleet.moved.worker_leftovers:on_screen",
    "fleet.dispatch:ask_about": "fleet.moved.worker_leftovers:ask_about",
    "fleet.sends:in_the_composer": "fleet.moved.worker_leftovers:in_the_composer",
    "fleet.worker.host:HEARTBEAT_SECONDS": "fleet.worker.presence:HEARTBEAT_SECONDS",
    "fleet.worker.host:MOST_MOVES": "fleet.worker.attending:MOST_MOVES",
    "fleet.worker.host:SWEEP_SECONDS": "fleet.worker.scheduler:SWEEP_SECONDS",
    "fleet.worker.host:THREADS": "fleet.worker.lanes:THREADS",
}
