"""One entry: an immutable folder `name@version` of `entry.json`, safetensors state and a model card."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from packaging.version import InvalidVersion, Version
from safetensors import numpy as safetensors

from sngrid.errors import InputError
from sngrid.schema import Array
from sngrid.storage import FORMAT_VERSION, check_name, from_json, hash_bytes, to_json

ENTRY = "entry.json"
STATE = "state.safetensors"
REQUIRED = ("kind", "parameters", "axes", "grid", "metrics", "licence", "citation")


def parse_version(version: str) -> Version:
    try:
        return Version(check_name(version, "version"))
    except InvalidVersion:
        raise InputError(f"{version!r} is not a version, such as 1.0.0.") from None


def folder_name(name: str, version: str) -> str:
    """`name@version`, once both are known to be safe in a path."""
    parse_version(version)
    return f"{check_name(name, 'model')}@{version}"


def pack_entry(
    name: str, version: str, metadata: Mapping[str, Any], state: Mapping[str, Array], files: Mapping[str, bytes]
) -> dict[str, bytes]:
    """The content of each file of a new entry."""
    # safetensors stores wrong values for an array that is not contiguous.
    contents = {**files, STATE: safetensors.save({key: np.asarray(array, order="C") for key, array in state.items()})}
    own = {"format_version": FORMAT_VERSION, "name": name, "version": version}
    hashes = {"files": {file: hash_bytes(content) for file, content in contents.items()}}
    entry = to_json(own | {key: value for key, value in metadata.items() if key not in (*own, "hash")} | hashes)
    parse_entry(entry, f"The entry {name}@{version}")
    return contents | {ENTRY: entry}


def parse_entry(content: bytes, source: object) -> dict[str, Any]:
    """The metadata in an `entry.json`, with the entry's hash, which is that of this file."""
    metadata = from_json(content, source)
    if missing := [key for key in ("name", "version", "files", *REQUIRED) if key not in metadata]:
        raise InputError(f"{source} lacks {', '.join(missing)}.")
    metadata |= {"name": str(metadata["name"]), "version": str(metadata["version"])}
    folder_name(metadata["name"], metadata["version"])
    if not isinstance(metadata["files"], dict) or STATE not in metadata["files"] or ENTRY in metadata["files"]:
        raise InputError(f"{source} must list the hash of {STATE}, and not its own, under 'files'.")
    for file in metadata["files"]:
        check_name(file, f"file in {source}")
    return metadata | {"hash": hash_bytes(content)}


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Its folder is not a whole model entry.") from None


def read_metadata(folder: Path) -> dict[str, Any]:
    return parse_entry(_read(folder / ENTRY), folder / ENTRY)


def read_entry(folder: Path) -> tuple[dict[str, Any], dict[str, bytes]]:
    """An entry's metadata and the content of its files, each checked against its hash."""
    contents = {ENTRY: _read(folder / ENTRY)}
    metadata = parse_entry(contents[ENTRY], folder / ENTRY)
    for file, expected in metadata["files"].items():
        contents[file] = _read(folder / file)
        if hash_bytes(contents[file]) != expected:
            raise InputError(f"{folder / file} is damaged: its hash is not the one in {ENTRY}. Get the entry again.")
    return metadata, contents
