"""From a grid to a registry entry."""

import os

os.environ.setdefault("KERAS_BACKEND", "jax")
