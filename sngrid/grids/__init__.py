"""Grids of simulations: storing, ingesting and the intake catalog."""
