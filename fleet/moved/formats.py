MOVED: dict[str, str] = {
    "fleet.markup.render:MOST_MARKS": "fleet.markup.cost:MOST_MARKS",
    "fleet.markup.render:too_dense": "fleet.markup.cost:too_dense",
    "fleet.repo.anchors:HASHED_BYTES": "fleet.repo.fingerprints:HASHED_BYTES",
    "fleet.repo.anchors:digests": "fleet.repo.fingerprints:digests",
    "fleet.repo.anchors:read_git": "fleet.moved.formats_leftovers:read_git",
    "handoffs.formats.findings:drift": "handoffs.formats.changes:drift",
    "handoffs.formats.findings:listed": "handoffs.formats.changes:listed",
    "handoffs.formats.findings:values": "handoffs.formats.changes:values",
}
