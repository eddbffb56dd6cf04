import numpy as np
import pandas as pd
import pytest

from sngrid.simulators.sobolev import linelist, load_metals


@pytest.fixture(scope="session")
def line_list(tmp_path_factory):
    """The strong lines of calcium, and an invented ultraviolet forest of Fe II and Fe III."""
    rows = [
        (20, 1, 3934.777, 0.135, 0.0, 2, 4, 0, 4),
        (20, 1, 3969.591, -0.18, 0.0, 2, 2, 0, 3),
        (20, 1, 8500.358, -1.32, 13650.19, 4, 4, 1, 4),
        (20, 1, 8544.438, -0.36, 13710.88, 6, 4, 2, 4),
        (20, 1, 8664.520, -0.62, 13650.19, 4, 2, 1, 3),
        (20, 0, 4227.918, 0.24, 0.0, 1, 3, 0, 1),
    ]
    rng = np.random.default_rng(0)
    for line in range(5000):
        charge, lower = 1 + line % 2, rng.integers(10)
        wavelength = rng.uniform(912, 3500 if charge == 1 else 2200)
        rows.append((26, charge, wavelength, rng.uniform(-7, -2), 4000.0 * lower, 10, 10, lower, 10 + line))
    path = tmp_path_factory.mktemp("lines") / "lines.csv"
    pd.DataFrame(rows, columns=linelist.COLUMNS).to_csv(path, index=False)
    return path


@pytest.fixture(scope="session")
def metals(line_list):
    return load_metals(line_list)
