"""Getting one file from a URL or a folder: bounded in size and time, checked and retried."""

import time
from pathlib import Path
from urllib.parse import quote, urlparse
from urllib.request import url2pathname

import requests
import urllib3

from sngrid.errors import InputError
from sngrid.storage import hash_bytes

ATTEMPTS = 3
PAUSE = 1.0
PATIENCE = 20.0
"""Seconds of silence that are borne, and after which `SLOWEST` bytes a second must have come."""
SLOWEST = 2000
LARGEST = 2**30


def fetch(base: str, name: str, sha256: str | None = None) -> bytes:
    """The content of `name` under a folder or URL."""
    location = f"{base.rstrip('/')}/{quote(name, safe='/@+')}"
    for attempt in range(ATTEMPTS):
        time.sleep(PAUSE * attempt)
        try:
            content = _get(location) if base.startswith(("http://", "https://")) else _read(base, name)
        except (OSError, urllib3.exceptions.HTTPError) as error:
            cause = _describe(error)
            if isinstance(error, FileNotFoundError | PermissionError):
                break
        else:
            if sha256 in (None, hash_bytes(content)):
                return content
            cause = "it arrived corrupt, with another hash than the published one"
    raise InputError(f"Cannot get {public(location)}: {cause}.")


def public(location: str) -> str:
    """A URL without the password that it may hold."""
    scheme, separator, rest = location.partition("://")
    host, slash, path = rest.partition("/")
    return scheme + separator + host.rpartition("@")[2] + slash + path


def _read(folder: str, name: str) -> bytes:
    folder = url2pathname(urlparse(folder).path) if folder.startswith("file://") else folder
    return (Path(folder).expanduser() / name).read_bytes()


def _get(url: str) -> bytes:
    with requests.get(url, stream=True, timeout=PATIENCE) as response:
        if response.status_code != 200:
            lasting = response.status_code in (401, 403, 404, 410)
            raise (PermissionError if lasting else OSError)(f"the server says {response.status_code} {response.reason}")
        content, start = bytearray(), time.monotonic()
        while piece := response.raw.read1(2**20, decode_content=True):
            content += piece
            if len(content) > LARGEST:
                raise PermissionError(f"it is larger than {LARGEST >> 20} MB")
            if time.monotonic() - start > PATIENCE + len(content) / SLOWEST:
                raise TimeoutError
        return bytes(content)


def _describe(error: Exception) -> str:
    if isinstance(error, TimeoutError | requests.Timeout | urllib3.exceptions.TimeoutError):
        return "the server is too slow"
    if isinstance(error, urllib3.exceptions.ProtocolError):
        return "the download was cut short"
    if isinstance(error, requests.ConnectionError):
        return f"the server cannot be reached ({type(error).__name__})"
    return getattr(error, "strerror", None) or str(error)
