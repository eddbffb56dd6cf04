"""The solvers behind the shipped grids."""
