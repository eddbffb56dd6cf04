"""The fits of a run: its folder, its journal, and the objects' current records."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from sngrid.errors import InputError
from sngrid.inference.results import check_output, choose_seed
from sngrid.parallel import Journal, run
from sngrid.population.records import DRAWS, OK, Record
from sngrid.storage import FORMAT_VERSION, from_json, to_json, write_bytes
from sngrid.workflows.population_objects import Fitter
from sngrid.workflows.population_sample import Job, Sample

RUN, JOURNAL = "run.json", "fits.sqlite"
FITS, POSTERIOR, REPORT, SHARDS, HUBBLE = "fits.csv", "population.nc", "report.html", "draws", "hubble.csv"
PLOTS = ("distributions.png", "hyperparameters.png", "hubble.png")


def claim_folder(out: str | Path, names: list[str], seed: int | None, overwrite: bool) -> tuple[Path, int]:
    """The folder and the seed. A run on mostly the same objects resumes, with its seed unless another is given."""
    folder = check_output(out, overwrite=True)
    if not (folder / RUN).is_file():
        check_output(folder, overwrite, [FITS, POSTERIOR, REPORT, SHARDS, HUBBLE, *PLOTS])
        return folder, choose_seed(seed)
    earlier = from_json((folder / RUN).read_bytes(), folder / RUN)
    if 2 * len(earlier["objects"].keys() & set(names)) < len(earlier["objects"]) and not overwrite:
        raise InputError(f"{folder} holds a run on other objects. Choose another folder, or pass --overwrite.")
    return folder, choose_seed(earlier["seed"] if seed is None else seed)


def write_run(folder: Path, seed: int, keys: Mapping[str, str | None]) -> None:
    """The seed, and each object's key in the journal once the run has finished."""
    write_bytes(folder / RUN, to_json({"format_version": FORMAT_VERSION, "seed": seed, "objects": keys}))


@dataclass
class Fits:
    """`running` holds the runner's `workers` and `client`. Only the keys stay in memory."""

    sample: Sample
    fitter: Fitter
    journal: Journal
    running: Mapping[str, Any]
    keys: dict[str, str] = field(default_factory=dict)

    def __getitem__(self, name: str) -> Record:
        return Record.from_outcome(self.journal[self.keys[name]])

    def fit(self, names: list[str], draws: int = DRAWS) -> None:
        """Fit those that the journal lacks. A longer fit replaces the first only if it is usable too."""
        keys = {}

        def jobs() -> Iterator[tuple[str, Job]]:
            for name in names:
                job = replace(self.sample.job(name), draws=draws)
                keys[name] = self.fitter.key(job)
                yield keys[name], job

        label = "Fitting" if draws == DRAWS else "Drawing more samples"
        # Whatever goes wrong in one object's fit becomes its reason, so that the others go on.
        run(self.fitter, jobs(), self.journal, label=label, total=len(names), expected=(Exception,), **self.running)
        for name, key in keys.items():
            if name not in self.keys or Record.from_outcome(self.journal[key]).status == OK:
                self.keys[name] = key
