"""What each agent is doing and has done, and what needs a person."""
