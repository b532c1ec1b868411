"""Settings, URLs and WSGI. The other apps are named by dotted string only."""
