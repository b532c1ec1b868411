"""Terminals and the programs that run in them. No Django."""
