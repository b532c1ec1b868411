"""A session as its page shows it, and the log of sessions."""
