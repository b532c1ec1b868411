"""The JSON API of the archive and the cycle."""
