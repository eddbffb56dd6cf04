import numpy as np
import pytest

from tests.loopback import server  # noqa: F401

LIGHT_SPEED = 2.99792458e18
DELAY = 1.5


class Run:
    """A cooling blackbody that lights up after `DELAY` days, in the formats of STELLA's files."""

    def __init__(self, scale=1.0, last=150.0, bins=100):
        self.scale = scale
        self.time = np.concatenate([[-0.02, -0.02, 1.0, DELAY - 1e-4], DELAY + np.geomspace(1e-4, last, 300)])
        self.wavelength = 5e4 ** ((np.arange(bins) + 0.5) / bins)
        self.age = np.maximum(self.time - DELAY, 0)
        self.bolometric = np.where(self.age > 0, self.luminosity(self.age), 1e38)

    def luminosity(self, age):
        return self.scale * 1e42 * np.exp(-age / 80)

    def temperature(self, age):
        return 12_000 * np.exp(-age / 200)

    def sed(self, age, wavelength):
        x = np.minimum(1.438777e8 / np.outer(self.temperature(age), wavelength), 600)
        return self.luminosity(age)[:, None] * 15 / np.pi**4 * x**4 / np.expm1(x) / wavelength

    def per_hertz(self):
        dimming = (self.bolometric / self.luminosity(self.age))[:, None]
        return np.maximum(dimming * self.sed(self.age, self.wavelength) * self.wavelength**2 / LIGHT_SPEED, 0.2109)

    def fr(self):
        magnitudes = -2.5 * np.log10(self.per_hertz() / 1.19649e40) - 48.6
        return " # Date Lambda" + rows([self.wavelength], "14.6E") + rows(np.c_[self.time, magnitudes], "14.6E")

    def ph(self):
        logs = np.log10(self.per_hertz())[:, ::-1]
        logs[:, int(0.6 * len(self.wavelength)) :] = 30  # Stale numbers, in bins that are not in use.
        lines = [
            f"{t:15.10f} {int(0.6 * len(row)):4d} {1:10.3f}{rows([row], '8.3f')}"
            for t, row in zip(self.time, logs, strict=True)
        ]
        return rows([np.log10(LIGHT_SPEED / self.wavelength[::-1])], "8.4f") + "".join(lines)

    def tt(self, third="rbb"):
        table = np.ones((len(self.time), 14))
        table[:, :3] = np.c_[self.time, self.temperature(self.age), 1e14 * (1 + self.age)]
        table[:, 6] = 4.75 - 2.5 * np.log10(self.bolometric / 3.86e33)
        names = f"time Tbb {third} Teff Rlast_sc R(tau2/3) Mbol MU MB MV MI MR Mbolavg gdepos"
        return f"%RUN:\n MASS(SOLAR)=15.000\n          37\n  {names}\n" + rows(table, "18.9E")

    def lbol(self):
        return "  time  L_ubvri  L_bol\n" + rows(np.c_[self.time, self.age, np.log10(self.bolometric)], "16.10f")

    def swd(self):
        """Homologous, uniform ejecta out to 1e4 km/s, with an optical depth of 4/3 at day 10 and 1/3 at day 20."""
        table = np.zeros((3, 50, 13))
        time, speed = np.array([[5.0], [10.0], [20.0]]), np.linspace(0.001, 10, 50)
        table[:, [0, -1], 0], table[..., 1], table[..., 4], table[..., 12] = time, np.arange(1, 51), speed, 0.2
        table[..., 3] = np.log10(speed * 1e8 * time * 86400)
        table[..., 7] = 6 + np.log10(4 / 3 / (0.2 * 1e9 * 864_000) * (10 / time) ** 3)
        return rows(table.reshape(-1, 13), "12.6f")


def rows(table, style):
    return "".join("".join(f"{value:{style}}" for value in row) + "\n" for row in table)


@pytest.fixture
def run():
    return Run


@pytest.fixture
def folder(tmp_path):
    """Three models as Moriya writes them, named for their energy."""
    (tmp_path / "runs").mkdir()
    for energy in (1, 2, 3):
        (tmp_path / "runs" / f"e{energy}.fr").write_text(Run(energy).fr())
    return tmp_path / "runs"
