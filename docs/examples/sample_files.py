"""Write toy models in the formats of STELLA and TARDIS, and photometry of one more, into the current folder.

They are cooling blackbodies, made only to show the commands: neither code had a part in them.
"""

import itertools
from pathlib import Path

import numpy as np

TEN_PARSECS = 4 * np.pi * 3.0857e19**2


def blackbody(wavelength, temperature):
    """Per Å, with an integral of 1."""
    x = np.minimum(1.4388e8 / np.multiply.outer(temperature, wavelength), 600)
    return 15 / np.pi**4 * x**4 / np.expm1(x) / wavelength


def magnitudes(age, wavelength, energy, nickel):
    """Absolute AB magnitudes over (age, wavelength)."""
    plateau = 1.5e42 * energy**0.75 * (1 + 3 * np.exp(-age / 5)) / (1 + np.exp((age - 100 / energy**0.3) / 5))
    luminosity = np.where(age > 0, plateau + 1.4e43 * nickel * np.exp(-age / 111), 1e38)
    per_hertz = luminosity[:, None] * blackbody(wavelength, 5000 + 2e4 / (1 + age / 4)) * wavelength**2 / 2.998e18
    return -2.5 * np.log10(np.maximum(per_hertz, 0.21) / TEN_PARSECS) - 48.6


Path("stella-runs").mkdir()
age, wavelength = np.r_[-0.01, np.geomspace(0.01, 10, 20), 12:251:2], np.geomspace(1.0557, 47_372, 100)
for energy, nickel in itertools.product(range(5, 21, 2), range(1, 11, 2)):
    rows = np.c_[age + 1.5, magnitudes(age, wavelength, energy / 10, nickel / 100)]
    header = "Date Lambda" + "".join(f"{value:14.6E}" for value in wavelength)
    np.savetxt(f"stella-runs/toy_E{energy}_Ni{nickel:03}.fr", rows, "%14.6E", "", header=header)

Path("tardis-runs").mkdir()
wavelength, table = 1 / np.linspace(1 / 20_000, 1 / 500, 2000), ["name,photospheric_temperature"]
for index, temperature in enumerate(range(6000, 10_001, 500)):
    np.savetxt(f"tardis-runs/run{index}.dat", np.c_[wavelength, 1e42 * blackbody(wavelength, temperature)])
    table.append(f"run{index},{temperature}")
Path("tardis-runs.csv").write_text("\n".join(table))

age, table = np.arange(4.0, 200, 8), ["mjd,band,mag,mag_err"]
for band, column in zip("gr", magnitudes(age, np.array([4700.0, 6170]), 1.2, 0.04).T, strict=True):
    table += [f"{60_000 + day},{band},{value + 30:.3f},0.03" for day, value in zip(age, column, strict=True)]
Path("supernova.csv").write_text("\n".join(table))
