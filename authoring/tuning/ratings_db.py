"""Every candidate, rating and pick of a study, in SQLite. A write is on the disk before its call returns."""

import contextlib
import itertools
import json
import math
import os
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

import numpy as np

from ...core.errors import SceneProofError
from ...core.geometry.arrays import Floats
from .study import BEST_RATING, FORMAT

_TABLES = f"""
BEGIN;
CREATE TABLE parameters (name TEXT NOT NULL);
CREATE TABLE candidates (id INTEGER PRIMARY KEY, numbers TEXT NOT NULL, fault TEXT);
CREATE TABLE members (medium TEXT NOT NULL, generation INTEGER NOT NULL, candidate INTEGER NOT NULL);
CREATE TABLE ratings (
    medium TEXT NOT NULL, candidate INTEGER NOT NULL, rating INTEGER NOT NULL, time TEXT NOT NULL, key TEXT
);
PRAGMA user_version = {FORMAT};
"""
# Made by the first pick, so that reading a study from before picks changes nothing in it.
_PICKS = """
CREATE TABLE IF NOT EXISTS picks (
    medium TEXT NOT NULL, shown TEXT NOT NULL, candidate INTEGER NOT NULL, time TEXT NOT NULL, key TEXT
)
"""


class DatabaseError(SceneProofError):
    """The database failed, through no fault of the request."""


class Rating(NamedTuple):
    medium: str
    candidate: int
    rating: int
    time: str
    key: str | None
    """Chosen by the sender, so that a rating which is sent again counts once."""


class Pick(NamedTuple):
    medium: str
    shown: list[int]
    candidate: int
    """The best of those shown."""
    time: str
    key: str | None


class RatingsDatabase:
    """Reads come from memory, so only one process may write. Callers take turns."""

    def __init__(self, path: Path | None, names: list[str]) -> None:
        """Without a path, nothing is kept."""
        self._path, self._parameters = path, len(names)
        self.values: dict[int, tuple[float, ...]] = {}
        self.faults: dict[int, str] = {}
        """Why each checked candidate is broken; empty for a sound one."""
        self.members: dict[str, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
        """Candidates, by medium and generation."""
        self.belonging: dict[str, set[int]] = defaultdict(set)
        self.ratings: dict[str, list[Rating]] = defaultdict(list)
        self.picks: dict[str, list[Pick]] = defaultdict(list)
        self._ids: dict[tuple[float, ...], int] = {}
        self._keys: set[tuple[int, str | None]] = set()
        archive = f"file:{quote(str(path))}?immutable=1" if path and _is_archived(path) else ""
        with self._guarded():
            self._connection = sqlite3.connect(
                archive or path or ":memory:", timeout=30, check_same_thread=False, uri=bool(archive)
            )
            self._open(names)

    def close(self) -> None:
        self._connection.close()

    def rows(self, candidates: Iterable[int]) -> Floats:
        return np.array([self.values[candidate] for candidate in candidates]).reshape(-1, self._parameters)

    def find(self, values: Floats) -> int | None:
        return self._ids.get(tuple(values.tolist()))

    def add(self, medium: str, generation: int, rows: Floats, is_sound: bool) -> list[int]:
        """All of them or none. Equal values are one candidate."""
        new: dict[tuple[float, ...], int] = {}
        ids = [
            self._ids.get(row) or new.setdefault(row, len(self.values) + len(new) + 1)
            for row in map(tuple, rows.tolist())
        ]
        fault = "" if is_sound else None
        with self._guarded(), self._connection:
            made = [(candidate, json.dumps(row), fault) for row, candidate in new.items()]
            self._connection.executemany("INSERT INTO candidates VALUES (?, ?, ?)", made)
            members = [(medium, generation, candidate) for candidate in ids]
            self._connection.executemany("INSERT INTO members VALUES (?, ?, ?)", members)
        for row, candidate in new.items():
            self._note_candidate(candidate, row, fault)
        for candidate in ids:
            self._note_member(medium, generation, candidate)
        return ids

    def set_fault(self, candidate: int, fault: str) -> None:
        with self._guarded(), self._connection:
            self._connection.execute("UPDATE candidates SET fault = ? WHERE id = ?", (fault, candidate))
        self.faults[candidate] = fault

    def rate(self, medium: str, candidate: int, rating: int, key: str | None) -> None:
        if key and (candidate, key) in self._keys:
            return
        record = Rating(medium, candidate, rating, _now(), key)
        with self._guarded(), self._connection:
            self._connection.execute("INSERT INTO ratings VALUES (?, ?, ?, ?, ?)", record)
        self._note_rating(record)

    def pick(self, medium: str, shown: list[int], candidate: int, key: str | None) -> None:
        if key and (candidate, key) in self._keys:
            return
        record = Pick(medium, shown, candidate, _now(), key)
        with self._guarded(), self._connection:
            self._connection.execute(_PICKS)
            row = medium, json.dumps(shown), *record[2:]
            self._connection.execute("INSERT INTO picks VALUES (?, ?, ?, ?, ?)", row)
        self._note_pick(record)

    def take_back(self, medium: str, key: str) -> bool:
        """The latest rating or pick with this key, if any. Sending it again does not bring it back."""
        for table, answers in (("ratings", self.ratings[medium]), ("picks", self.picks[medium])):
            if places := [place for place, answer in enumerate(answers) if answer[-1] == key]:
                latest = f"SELECT MAX(rowid) FROM {table} WHERE medium = ? AND key = ?"
                with self._guarded(), self._connection:
                    self._connection.execute(f"DELETE FROM {table} WHERE rowid = ({latest})", (medium, key))
                del answers[places[-1]]
                return True
        return False

    def _open(self, names: list[str]) -> None:
        run = self._connection.execute
        (version,) = run("PRAGMA user_version").fetchone()
        if version > FORMAT:
            raise SceneProofError(
                f"{self._path} has format {version}, from a newer SceneProof; update this one"
            )
        run("PRAGMA synchronous = FULL")
        if not version:
            self._connection.executescript(_TABLES)
            self._connection.executemany("INSERT INTO parameters VALUES (?)", zip(names))
            self._connection.commit()
        with self._connection:
            run("BEGIN")
            if [name for (name,) in run("SELECT name FROM parameters ORDER BY rowid")] != names:
                raise SceneProofError(
                    f"the ratings in {self._path} are for other parameters than the study has now; "
                    "undo the edit, or make a new study"
                )
            try:
                self._load()
            except (ValueError, TypeError) as error:
                raise DatabaseError(f"the ratings in {self._path} are damaged: {error}") from error

    def _load(self) -> None:
        run = self._connection.execute
        for candidate, numbers, fault in run("SELECT * FROM candidates ORDER BY id"):
            row = tuple(map(float, json.loads(numbers)))
            # The next id follows from the count.
            if candidate != len(self.values) + 1:
                raise ValueError(f"candidate {len(self.values) + 1} is missing")
            if len(row) != self._parameters or not all(map(math.isfinite, row)):
                raise ValueError(f"candidate {candidate} does not have a number for each parameter")
            self._note_candidate(candidate, row, fault)
        for medium, generation, candidate in run("SELECT * FROM members ORDER BY rowid"):
            if candidate not in self.values:
                raise ValueError(f"candidate {candidate} is missing")
            self._note_member(medium, int(generation), candidate)
        for rating in itertools.starmap(Rating, run("SELECT * FROM ratings ORDER BY rowid")):
            if rating.candidate not in self.values or rating.rating not in range(BEST_RATING + 1):
                raise ValueError(f"candidate {rating.candidate} cannot have the rating {rating.rating!r}")
            self._note_rating(rating)
        has_picks = run("SELECT 1 FROM sqlite_master WHERE name = 'picks'").fetchone()
        for medium, shown, *rest in run("SELECT * FROM picks ORDER BY rowid") if has_picks else ():
            pick = Pick(medium, json.loads(shown), *rest)
            if pick.candidate not in pick.shown or not all(each in self.values for each in pick.shown):
                raise ValueError(f"candidate {pick.candidate} cannot be the best of {shown}")
            self._note_pick(pick)

    def _note_candidate(self, candidate: int, row: tuple[float, ...], fault: str | None) -> None:
        self.values[candidate], self._ids[row] = row, candidate
        if fault is not None:
            self.faults[candidate] = fault

    def _note_member(self, medium: str, generation: int, candidate: int) -> None:
        self.members[medium][generation].append(candidate)
        self.belonging[medium].add(candidate)

    def _note_rating(self, rating: Rating) -> None:
        self.ratings[rating.medium].append(rating)
        self._keys.add((rating.candidate, rating.key))

    def _note_pick(self, pick: Pick) -> None:
        self.picks[pick.medium].append(pick)
        self._keys.add((pick.candidate, pick.key))

    @contextlib.contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise DatabaseError(f"the ratings in {self._path} cannot be used: {error}") from error


def _is_archived(database: Path) -> bool:
    """0.1.0 chose WAL, which cannot even be read in a read-only folder, unless its log is there."""
    if os.access(database.parent, os.W_OK) or not os.access(database, os.R_OK):
        return False
    with database.open("rb") as stream:
        return stream.read(19)[18:] == b"\2" and not Path(f"{database}-wal").exists()


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


@contextlib.contextmanager
def sole_writer(database: Path) -> Iterator[None]:
    """Refuses at once if another process is one. A killed one lets go by itself."""
    from filelock import FileLock, Timeout

    try:
        lock = FileLock(database.with_name("server.lock"), fallback_to_soft=False).acquire(blocking=False)
    except OSError as error:
        reason = "it is being served already" if isinstance(error, Timeout) else str(error)
        raise SceneProofError(f"the study {database.parent} cannot be served: {reason}") from None
    with lock:
        if database.exists():
            # 0.1.0 chose WAL, which needs shared memory and so fails on a network share.
            with contextlib.suppress(sqlite3.Error), contextlib.closing(sqlite3.connect(database)) as stored:
                stored.execute("PRAGMA journal_mode = DELETE")
        yield
