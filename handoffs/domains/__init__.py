"""What joins adepts' domains to tasks, hooks and transcripts."""
