"""What a successor is told, and what goes along with work that is transferred."""
