"""The life of a handoff: its beginning, its steps, verifying, safety and autopilot."""
