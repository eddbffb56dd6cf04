"""Forward passes of trained models."""
