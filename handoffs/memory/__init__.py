"""What belongs to an agent rather than to a session: directives, gates, spools and to-dos."""
