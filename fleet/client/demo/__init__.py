"""`fleet up --demo`: stand-in agents that run the real pipeline."""
