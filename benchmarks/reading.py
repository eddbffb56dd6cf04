"""Time the readers beside pandas and astropy, in CPU seconds: `python benchmarks/reading.py [ROWS] [SPECTRA]`."""

import os
import resource
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
from astropy.table import Table
from timing import seconds

from sngrid.observations.reading import read_photometry, read_spectra
from sngrid.observations.writing import write_csv


def command_seconds(*arguments):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([sys.executable, "-c", *arguments], check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def report(job, ours, peer=None, theirs=None):
    beside = f"   {peer}: {theirs:.4f} s, ratio {ours / theirs:.2f}" if peer else ""
    print(f"{job:<52}{ours:8.4f} s{beside}", flush=True)


def write_survey(path, rows, shuffled):
    """A hundred points an object in three bands, a fifth of them limits."""
    rng = np.random.default_rng(1)
    names = pd.Index([f"SN{n:07d}" for n in range(rows // 100 + 1)])
    limit = rng.random(rows) < 0.2
    frame = pd.DataFrame(
        {
            "object": names.take(np.arange(rows) // 100),
            "mjd": (60000 + 3 * (np.arange(rows) % 100) + rng.random(rows)).round(5),
            "band": pd.Index(["ztfg", "ztfr", "ztfi"]).take(rng.integers(0, 3, rows)),
            "mag": rng.uniform(16, 21, rows).round(3),
            "mag_err": np.where(limit, np.nan, rng.uniform(0.01, 0.3, rows).round(3)),
            "upper_limit": limit,
        }
    )
    with path.open("wb") as stream:
        write_csv(frame.take(rng.permutation(rows)) if shuffled else frame, stream)


def time_tables(folder, most):
    path = folder / "survey.csv"
    for rows, shuffled in ((600, False), (most // 10, False), (most, False), (most, True)):
        write_survey(path, rows, shuffled)
        repeats = 10 if rows < 1e4 else 3
        ours, theirs = seconds(lambda: read_photometry(path), repeats), seconds(lambda: pd.read_csv(path), repeats)
        report(f"{rows:,} rows of photometry{', shuffled' * shuffled}", ours, "pandas.read_csv", theirs)
        if rows < most:
            ours = command_seconds("from sngrid.cli import main; main()", "read", str(path))
            theirs = command_seconds(f"import pandas; print(pandas.read_csv({str(path)!r}).to_csv())")
            report("  the command, with imports and printing", ours, "pandas", theirs)


def time_spectra(folder, count):
    """Short files, since opening a collection reads none of them."""
    download = folder / "wiserep"
    download.mkdir()
    names = [f"spectrum{n}.ascii" for n in range(count)]
    columns = {"IAU name": [f"2020x{n // 5}" for n in range(count)], "Obj. Type": "SN II", "Redshift": 0.02}
    columns |= {"Spec. ID": range(count), "JD": 2459000 + np.arange(count) % 50, "Ascii file": names, "Fits file": ""}
    pd.DataFrame(columns | {f"Other {n}": "text" for n in range(38)}).to_csv(
        download / "wiserep_spectra.csv", index=False
    )
    with zipfile.ZipFile(folder / "wiserep.zip", "w") as archive:
        archive.write(download / "wiserep_spectra.csv", "wiserep_spectra.csv")
        for name in names:
            (download / name).write_text("4000 1\n4001 2\n")
            archive.writestr(name, "4000 1\n4001 2\n")
    report(f"open {count:,} spectra in a folder", seconds(lambda: read_spectra(download)))
    report(f"open {count:,} spectra in a zip archive", seconds(lambda: read_spectra(folder / "wiserep.zip")))
    np.savetxt(download / names[0], np.c_[np.linspace(3500, 9500, 4000), np.random.default_rng(1).random((4000, 2))])
    spectra = read_spectra(download)
    theirs = seconds(lambda: Table.read(download / names[0], format="ascii"), 10)
    report("one text spectrum of 4,000 samples", seconds(lambda: spectra[0], 10), "astropy Table.read", theirs)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        time_tables(Path(temporary), int(sys.argv[1]) if sys.argv[1:] else 10_000_000)
        time_spectra(Path(temporary), int(sys.argv[2]) if sys.argv[2:] else 35_000)
    if data := os.environ.get("SNGRID_DATA"):
        entry = Path(data) / "observations/paper-supernovae/SN2004et/SN2004et.json"
        report("the catalogue's entry for SN 2004et", seconds(lambda: read_photometry(entry), 10))
