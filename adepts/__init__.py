"""Who knows what: workpads, rosters, drift and lint. The files are the truth."""

import fleet  # noqa: F401  (it keeps the old import paths working)
