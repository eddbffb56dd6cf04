"""From a grid to a registry entry."""
