MOVED = {
    "fleet.worker.host:HEARTBEAT_SECONDS": "fleet.worker.presence:HEARTBEAT_SECONDS",
    "fleet.worker.host:MOST_MOVES": "fleet.worker.attending:MOST_MOVES",
    "fleet.worker.host:SWEEP_SECONDS": "fleet.worker.scheduler:SWEEP_SECONDS",
    "fleet.worker.host:THREADS": "fleet.worker.lanes:THREADS",
}
