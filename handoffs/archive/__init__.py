"""What was handed off: snapshots, search, review, import and purge."""
