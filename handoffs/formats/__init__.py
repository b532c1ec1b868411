"""Text to structure and back. No Django."""
