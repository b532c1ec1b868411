"""The `fleet` command and the hooks: an HTTP client. It imports lazily, to start fast."""
