"""Dust, filters, distances and constants."""
