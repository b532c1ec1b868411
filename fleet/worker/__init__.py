"""The worker of a host: the only code that touches tmux, git and agents' files."""
