"""From a model's name to its emulator. No code from the entry runs."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from safetensors import SafetensorError
from safetensors import numpy as safetensors

from sngrid.errors import InputError
from sngrid.registry.entries import STATE, read_entry
from sngrid.registry.sources import find_entry


def load_model(model: str | Path) -> Any:
    """The emulator in `name`, `name@version` or an entry's folder, once its files match their hashes."""
    from sngrid.emulators.loading import build_emulator

    folder = find_entry(model)
    metadata, contents = read_entry(folder)
    try:
        state = safetensors.load(contents[STATE])
    except SafetensorError as error:
        raise InputError(f"{folder / STATE} is not a safetensors file: {error}") from None
    return build_emulator(metadata, state)
