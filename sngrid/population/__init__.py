"""Simulated surveys, selection effects and hierarchical inference."""
