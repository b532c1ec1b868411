"""A task's diff and evidence, comments on lines, and who wrote a line."""
