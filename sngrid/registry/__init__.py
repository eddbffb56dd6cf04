"""Versioned model entries and their downloads."""
