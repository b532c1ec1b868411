"""The life of a handoff: its moves, beginning, verifying, safety and autopilot."""
