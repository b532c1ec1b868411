"""What a successor is told, and its check against the repository."""
