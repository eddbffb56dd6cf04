"""From a registry entry to its emulator."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any

from sngrid.errors import unknown_name
from sngrid.schema import Array

ARCHITECTURES = {
    "aligned": ("aligned", "AlignedEmulator"),
    "fixed-grid": ("fixed_grid", "FixedGridEmulator"),
    "gaussian-process": ("spectrum", "SpectrumEmulator"),
}


def build_emulator(metadata: Mapping[str, Any], state: Mapping[str, Array]) -> Any:
    """The emulator that an entry's metadata and arrays describe."""
    if metadata.get("architecture") not in ARCHITECTURES:
        raise unknown_name("architecture", str(metadata.get("architecture")), ARCHITECTURES)
    module, name = ARCHITECTURES[metadata["architecture"]]
    return getattr(import_module(f"sngrid.models.{module}"), name)(metadata, state)
