"""What is carried across a context limit: snapshots, the cycle, briefings, spools, directives."""

import fleet  # noqa: F401  (it keeps the old import paths working)
