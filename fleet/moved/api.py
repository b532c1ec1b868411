MOVED: dict[str, str] = {
    "adepts.api:HandoffIn": "adepts.api:DomainHandoffIn",
    "fleet.api.middleware:ABANDONED_SECONDS": "fleet.api.idempotency:ABANDONED_SECONDS",
    "fleet.api.middleware:ATOMIC": "fleet.api.idempotency:ATOMIC",
    "handoffs.api.snapshots:findings_of": "handoffs.leftovers_api:findings_of",
    "fleet.worker.binding:examine": "fleet.moved.api_leftovers:examine",
}
