"""Finding a model: among the shipped ones, then the user's own, then downloads, then in configured registries."""

from pathlib import Path

from packaging.version import Version

from sngrid.errors import unknown_name
from sngrid.registry.entries import parse_version
from sngrid.storage import check_name, home, shipped

INDEX = "index.json"


def own_registry() -> Path:
    return home() / "models"


def local_registries() -> dict[str, Path]:
    """The first that has a name owns it."""
    return {"shipped": shipped("registry"), "own": own_registry(), "downloaded": home() / "downloads"}


def versions_in(registry: Path, name: str) -> dict[Version, Path]:
    folders = registry.glob(f"{check_name(name, 'model')}@*/")
    return {parse_version(folder.name.partition("@")[2]): folder for folder in folders}


def find_entry(model: str | Path) -> Path:
    """The folder of `name`, `name@version` or a path."""
    if isinstance(model, Path) or Path(model).name != model:
        return Path(model).expanduser()
    name, _, version = model.partition("@")
    for registry in local_registries().values():
        if versions := versions_in(registry, name):
            wanted = parse_version(version) if version else max(versions)
            if wanted in versions:
                return versions[wanted]
    raise unknown_name("model", model, [f.name for r in local_registries().values() for f in r.glob("[!.]*@*/")])
