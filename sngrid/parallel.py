"""The one runner of many independent items, in this process or on dask, with a journal from which it resumes."""

from __future__ import annotations

import logging
import sqlite3
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress
from threadpoolctl import threadpool_limits

from sngrid.errors import InputError
from sngrid.storage import FORMAT_VERSION, check_format, hash_value

if TYPE_CHECKING:
    from distributed import Client

Batch = list[tuple[str, Any]]
TASKS_PER_THREAD = 3
"""Enough in flight to hide the round trip to the driver, and few enough that its memory stays flat."""
LOCAL_SETTINGS = {
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None,
    "distributed.worker.profile.enabled": False,
}
"""dask's default has glibc hand back every large array at once, and getting it again doubles the time of numpy code."""


class Outcome(NamedTuple):
    """What became of one item: its result, or the reason why there is none."""

    key: str
    result: bytes | None
    reason: str | None = None


def item_seed(seed: int, key: str) -> int:
    """A 32-bit seed that depends on the run's seed and the item, and on neither order nor workers."""
    return int(hash_value([seed, key])[:8], 16)


@dataclass(frozen=True)
class Journal:
    """Outcomes by key, in one SQLite file that only the driver writes. A killed run loses nothing recorded."""

    database: sqlite3.Connection

    def record(self, outcomes: Iterable[Outcome]) -> None:
        with self.database:
            self.database.executemany(
                "INSERT OR REPLACE INTO outcomes (key, result, reason) VALUES (?, ?, ?)", outcomes
            )

    def succeeded(self, key: str) -> bool:
        return bool(self.database.execute("SELECT 1 FROM outcomes WHERE key = ? AND reason IS NULL", (key,)).fetchone())

    def __getitem__(self, key: str) -> Outcome:
        reason, result = self.database.execute("SELECT reason, result FROM outcomes WHERE key = ?", (key,)).fetchone()
        return Outcome(key, result, reason)


@contextmanager
def open_journal(path: Path) -> Iterator[Journal]:
    """Open or start a journal."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        database = sqlite3.connect(path, timeout=60)
    except (OSError, sqlite3.Error) as error:
        raise InputError(f"Cannot write {path}: {error}.") from None
    try:
        check_format({"format_version": database.execute("PRAGMA user_version").fetchone()[0]}, path)
        database.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
        database.execute("CREATE TABLE IF NOT EXISTS outcomes (key TEXT PRIMARY KEY, reason TEXT, result BLOB)")
        yield Journal(database)
    except sqlite3.DatabaseError as error:
        raise InputError(f"Cannot keep finished work in {path}: {error}.") from None
    finally:
        database.close()


@dataclass(frozen=True)
class _Task:
    function: Callable[[Any], bytes]
    expected: tuple[type[Exception], ...]

    def attempt(self, key: str, item: Any) -> Outcome:
        try:
            return Outcome(key, self.function(item))
        except self.expected as error:
            return Outcome(key, None, str(error) or type(error).__name__)

    def attempt_all(self, batch: Batch) -> list[Outcome]:
        with threadpool_limits(1):
            return [self.attempt(key, item) for key, item in batch]


def run(
    function: Callable[[Any], bytes],
    items: Iterable[tuple[str, Any]],
    journal: Journal,
    *,
    label: str,
    total: int,
    workers: int | None = None,
    client: Client | str | None = None,
    batch: int = 1,
    expected: tuple[type[Exception], ...] = (InputError,),
) -> None:
    """Record `function(item)` for each (key, item) that has not succeeded before.

    A key is the hash of all that decides a result. An `expected` exception or a dying worker fails one item; any other
    exception ends the run. `client` is a dask Client or a scheduler's address. Without it, `workers` local processes
    start (one a core by default; 1 is this process). `function`, with all that it holds, reaches each worker once.
    A task is `batch` items.
    """
    if workers is not None and (workers < 1 or client is not None):
        raise InputError("Give either a number of workers, 1 or more, or a client or scheduler.")
    console = Console(stderr=True)
    with Progress(*Progress.get_default_columns(), MofNCompleteColumn(), console=console) as progress:
        bar = progress.add_task(label, total=total)

        def unfinished() -> Iterator[tuple[str, Any]]:
            for key, item in items:
                if journal.succeeded(key):
                    progress.advance(bar)
                else:
                    yield key, item

        remaining = unfinished()
        batches = iter(lambda: list(islice(remaining, batch)), [])
        for outcomes in _execute(_Task(function, expected), batches, workers, client, console):
            journal.record(outcomes)
            progress.advance(bar, len(outcomes))


def _execute(
    task: _Task, batches: Iterator[Batch], workers: int | None, client: Client | str | None, console: Console
) -> Iterator[list[Outcome]]:
    first = list(islice(batches, 2))
    batches = (batch for part in (first, batches) for batch in part)
    if workers == 1 or (client is None and len(first) < 2):
        yield from map(task.attempt_all, batches)
    else:
        with _connect(workers, client) as connected:
            if connected.dashboard_link:
                console.print(f"Dashboard: {connected.dashboard_link}", markup=False)
            yield from _distribute(task, batches, connected)


def _distribute(task: _Task, batches: Iterator[Batch], client: Client) -> Iterator[list[Outcome]]:
    # Unlike scattered data, a task's result is made again if the workers that hold it die.
    shared = client.submit(lambda: task, pure=False)
    suspects: Batch = []
    for batch, outcomes in _in_flight(shared, batches, client):
        if outcomes is None:
            suspects += batch
        else:
            yield outcomes
    # dask blames all that was queued on a worker that died, so each of those gets a turn alone.
    for key, item in suspects:
        for _, outcomes in _in_flight(shared, iter([[(key, item)]]), client):
            yield outcomes or [Outcome(key, None, "every worker that ran it died")]


def _in_flight(shared: Any, batches: Iterator[Batch], client: Client) -> Iterator[tuple[Batch, list[Outcome] | None]]:
    """Batches as they finish, with their outcomes, or None if they killed their workers."""
    from distributed import KilledWorker, as_completed

    flying: dict[Any, Batch] = {}
    finished = as_completed(loop=client.loop)

    def top_up() -> None:
        room = TASKS_PER_THREAD * max(sum(client.nthreads().values()), 1) - len(flying)
        for batch in islice(batches, max(room, 0)):
            flying[future := client.submit(_attempt_on_worker, shared, _Opaque(batch), pure=False)] = batch
            finished.add(future)

    try:
        top_up()
        for future in finished:
            try:
                yield flying[future], future.result()
            except KilledWorker:
                yield flying[future], None
            del flying[future]
            top_up()
    finally:
        for future in flying:
            future.release()


class _Opaque:
    """Keeps dask from searching items for tasks and keys."""

    def __init__(self, batch: Batch) -> None:
        self.batch = batch


def _attempt_on_worker(task: _Task, wrapped: _Opaque) -> list[Outcome]:
    return task.attempt_all(wrapped.batch)


@contextmanager
def _connect(workers: int | None, client: Client | str | None) -> Iterator[Client]:
    """The user's client, left open, or one of ours."""
    from dask import config
    from dask.system import CPU_COUNT
    from distributed import Client, LocalCluster

    if isinstance(client, str):
        try:
            connected = Client(client, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"Cannot reach a dask scheduler at {client}: {error}") from None
        with connected:
            yield connected
    elif client is not None:
        yield client
    else:
        local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": logging.ERROR}
        with (
            config.set(LOCAL_SETTINGS),
            _main_script_hidden(),
            LocalCluster(n_workers=workers or CPU_COUNT, threads_per_worker=1, **local) as cluster,
            Client(cluster, set_as_default=False) as connected,
        ):
            yield connected


@contextmanager
def _main_script_hidden() -> Iterator[None]:
    """New processes would run the user's script again, unless it has an `if __name__ == "__main__"`."""
    main = vars(sys.modules["__main__"])
    hidden: dict[str, Any] = {name: main[name] for name in ("__file__", "__spec__") if name in main}
    main.update(dict.fromkeys(hidden))
    try:
        yield
    finally:
        main.update(hidden)
