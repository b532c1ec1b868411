"""What is carried across a context limit: snapshots, the cycle, briefings, spools, directives."""
