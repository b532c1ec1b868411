"""What a lead does with its team, and what it is told of it."""
