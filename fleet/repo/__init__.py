"""Reading a repository and its tracker, and moving work between worktrees. No Django."""
