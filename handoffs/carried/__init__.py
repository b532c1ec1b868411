"""What is carried over the end of a context, for handoffs, rescues, transfers and replay. No Django."""
