"""The JSON API. Its routes are thin doors onto the functions of this app."""
