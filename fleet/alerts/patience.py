"""How often and how long an alert is tried."""

FIRST_GAP = 5  # seconds
LONGEST_GAP = 300
ATTEMPTS = 30
RETRY_SECONDS = 2 * 3600  # about what the gaps between them add up to


def gap_after(failures: int) -> int:
    doublings = min(failures, ATTEMPTS) - 1
    return min(FIRST_GAP << doublings, LONGEST_GAP)
