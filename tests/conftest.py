import os
from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """No test sees the user's own grids and models."""
    monkeypatch.setenv("SNGRID_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture(scope="session")
def data():
    """The folder of real observations and reference simulations."""
    folder = os.environ.get("SNGRID_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("SNGRID_DATA does not name the folder of real data")
    return Path(folder)


@pytest.fixture
def cli(monkeypatch, capsys):
    """Run a command in this process; gives its exit status, standard output and standard error."""
    from sngrid.cli import main

    def run(*arguments):
        monkeypatch.setattr("sys.argv", ["sngrid", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return (stop.value.code or 0, *capsys.readouterr())

    return run
