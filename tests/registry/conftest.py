import numpy as np
import pytest

from sngrid.registry import write_entry
from tests.loopback import server  # noqa: F401


@pytest.fixture
def write(monkeypatch):
    """Writes small entries, which load as their metadata and state."""
    monkeypatch.setattr("sngrid.models.loading.build_emulator", lambda metadata, state: (metadata, state))
    parameters = [{"name": "mass", "unit": "solMass", "low": 1, "high": 2}]
    metadata = {"kind": "lightcurve", "parameters": parameters, "axes": {}, "grid": {}, "metrics": {}}
    metadata |= {"licence": "CC0", "citation": "Nobody"}

    def write(name="toy", version="1.0.0", folder=None, weight=None):
        state = {"weight": np.arange(100.0) if weight is None else weight}
        return write_entry(name, version, metadata, state, {"card.md": b"# A toy"}, folder)

    return write


@pytest.fixture
def shipped(tmp_path, monkeypatch):
    """An empty folder in place of the shipped registry."""
    for module in ("sources", "publishing"):
        monkeypatch.setattr(f"sngrid.registry.{module}.shipped", lambda _: tmp_path / "shipped")
    return tmp_path / "shipped"
