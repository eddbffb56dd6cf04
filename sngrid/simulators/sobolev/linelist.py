"""Read a line list: a table with named columns, or Kurucz's fixed-width gfall format."""

from pathlib import Path

import numpy as np
import pandas as pd

from sngrid.errors import InputError

COLUMNS = ["Z", "charge", "wavelength_vac", "log_gf", "E_lower", "g_lower", "g_upper", "level_lower", "level_upper"]
_KURUCZ = {"log_gf": (11, 18), "code": (18, 24), "E1": (24, 36), "J1": (36, 41), "E2": (52, 64), "J2": (64, 69)}
_KURUCZ_SHARES = {"hyperfine": (109, 115), "isotope": (118, 124)}


def read_line_list(path: Path) -> pd.DataFrame:
    """The lines as `COLUMNS`: wavelengths in vacuum Å, energies in cm⁻¹, levels numbered within each ion."""
    try:
        names = pd.read_csv(path, nrows=0, encoding_errors="replace").columns
        lines = pd.read_csv(path, usecols=COLUMNS, dtype=float) if COLUMNS[0] in names else _read_kurucz(path)
    except (OSError, ValueError) as error:
        raise InputError(
            f"{path} is not a line list in Kurucz's gfall format or a CSV table of {', '.join(COLUMNS)}: {error}"
        ) from None
    lines = lines.dropna(how="all")
    bad = ~np.isfinite(lines).all(axis=1) | (lines[["wavelength_vac", "g_lower", "g_upper"]] <= 0).any(axis=1)
    if bad.any():
        raise InputError(f"{path}, entry {bad.idxmax() + 1}: a value is missing, or is not positive where it must be.")
    return lines


def _read_kurucz(path: Path) -> pd.DataFrame:
    fields = _KURUCZ | _KURUCZ_SHARES
    table = pd.read_fwf(path, colspecs=list(fields.values()), names=list(fields), dtype=float)
    # Either level may be the lower one, and a minus sign marks a predicted energy.
    energy, weight = table[["E1", "E2"]].abs().to_numpy(), 2 * table[["J1", "J2"]].to_numpy() + 1
    order = np.argsort(energy, axis=1)
    energy, weight = np.take_along_axis(energy, order, 1).T, np.take_along_axis(weight, order, 1).T
    level = np.round(10 * energy) * 100 + weight
    code = np.round(100 * table["code"])
    log_gf = table["log_gf"] + table[list(_KURUCZ_SHARES)].sum(axis=1)
    wavelength = 1e8 / np.maximum(energy[1] - energy[0], 1e-3)
    columns = [code // 100, code % 100, wavelength, log_gf, energy[0], *weight, *level]
    return pd.DataFrame(dict(zip(COLUMNS, columns, strict=True)))
