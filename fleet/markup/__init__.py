"""Markdown as agents write it, shared by snapshots and workpads. No Django."""
