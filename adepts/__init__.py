"""Who knows what: workpads, rosters, drift and lint. The files are the truth."""
