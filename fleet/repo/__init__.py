"""Read-only probes of a repository and its tracker. No Django."""
