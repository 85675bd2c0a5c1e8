"""Tracks as small files, and what a baseline says about each without opening one."""

import json
from collections.abc import Mapping
from dataclasses import field, replace

import numpy as np

from ..baseline.manifest import Record, Row
from ..geometry.arrays import Floats, lengths
from ..io.npz import Arrays, pack, unpack
from ..io.records import from_plain, to_plain
from ..lazy_dataclass import dataclass
from .tracks import SubjectRole, Track, ValueChannel

KIND, TRACK = "animation", "track"
KEYS = " keys"
"""Ends the name of a digest of keys and drivers."""
PLACE, BONES, SHAPE, PHYSICS, VALUES, CLOCK = "place", "bones", "shape", "physics", "values", "clock"
"""The parts of a subject that a track may depend on."""
BAKED, UNBAKED = "baked", "unbaked"
MAX_FRAMES = 100_000
_PLACE_BITS, _VALUE_BITS, _ALL_BITS = 14, 20, 26
"""Steps are powers of two. For a place, one is a sixteenth of the tolerance, or as fine as Blender's."""


@dataclass(frozen=True)
class Subject:
    """An object or the scene, as far as it is known without playing."""

    role: SubjectRole
    digest: str
    """Of all that decides its track; empty where that cannot be known."""
    own: dict[str, str] = field(default_factory=dict)
    """Digests of its own part in that, and in the tracks of others. They hold no name."""
    keys: dict[str, str] = field(default_factory=dict)
    """By the label of each animated property, a list of its keys: see `key_lists`."""
    follows: tuple[str, ...] = ()
    """Its parent and the targets of its constraints, and of the drivers of those."""
    reads: tuple[str, ...] = ()
    """The targets of the drivers of its values."""
    frames: tuple[int, int] | None = None
    """The first and the last that were played; None if nothing can move it."""
    rows: tuple[Row, Row, Row] | None = None
    """Of its world matrix, if nothing can move it."""
    is_enabled: bool = True
    simulation: str = ""
    """BAKED or UNBAKED, if one moves it."""
    is_frozen: bool = False
    """Whether it depends on a Python driver that was not allowed to run."""
    cuts: tuple[tuple[int, str], ...] = ()
    """Of the scene: each frame from which another camera is active."""

    def renamed(self, names: Mapping[str, str]) -> "Subject":
        if all(
            names.get(name, name) == name for name in (*self.follows, *self.reads, *dict(self.cuts).values())
        ):
            return self
        follows, reads = (tuple(sorted(names.get(n, n) for n in each)) for each in (self.follows, self.reads))
        cuts = tuple((frame, names.get(name, name)) for frame, name in self.cuts)
        return replace(self, follows=follows, reads=reads, cuts=cuts)

    @property
    def played(self) -> range | None:
        return self.frames and range(self.frames[0], self.frames[1] + 1)

    def record(self, address: str | None) -> Record:
        plain, blank = to_plain(self), to_plain(Subject(self.role, ""))
        facts = {
            key: value for key, value in plain.items() if key in ("role", "digest") or value != blank[key]
        }
        return Record(facts, {TRACK: address} if address else {})

    @classmethod
    def of(cls, record: Record) -> "Subject":
        """Raises ValueError if the record is damaged."""
        subject = from_plain(cls, record.facts)
        if subject.frames and not (0 < len(subject.played or ()) <= MAX_FRAMES and TRACK in record.files):
            raise ValueError("it has frames, but no track for them")
        return subject


def encode(track: Track) -> bytes:
    assert track.frames
    columns, steps = _columns(track)
    whole = np.round(columns / steps).astype(np.int64).T
    is_moving = np.ptp(whole, axis=1) > 0
    # Smooth motion leaves small second differences, whose high bytes are all zero.
    bends = np.diff(
        whole[is_moving] - whole[is_moving, :1], 2, prepend=np.zeros((is_moving.sum(), 2), np.int64)
    )
    planes = ((bends << 1) ^ (bends >> 63)).astype("<u4")[..., None].view(np.uint8).transpose(2, 0, 1)
    header = {
        "frames": [track.frames.start, len(track.frames)],
        "box": [[float(f"{value:.4g}") for value in corner] for corner in track.box],
        "channels": [[to_plain(channel), rows.shape[1]] for channel, rows in track.values.items()],
        "exponents": np.log2(steps).round().astype(int).tolist(),
        "starts": whole[:, 0].tolist(),
        "moving": np.flatnonzero(is_moving).tolist(),
    }
    text = np.frombuffer(json.dumps(header, separators=(",", ":")).encode(), np.uint8)
    return pack({"header": text, "bends": planes}, residuals=("bends",))


def decode(content: bytes) -> Track:
    return unpack(content, _build)


def repeats(stored: Track, played: Track) -> bool:
    """Whether they differ by rounding alone, as on another machine. That must not rewrite a file."""
    if (stored.frames, to_plain(list(stored.values))) != (played.frames, to_plain(list(played.values))):
        return False
    (old, _), (new, steps) = _columns(stored), _columns(played)
    is_alike = old.shape == new.shape and np.allclose(stored.box, played.box, rtol=1e-3, atol=1e-6)
    return bool(is_alike and (np.abs(old - new) <= 2 * steps).all())


def _columns(track: Track) -> tuple[Floats, Floats]:
    """A column for each number, and the step to which it is rounded."""
    assert track.frames
    track = track.over(track.frames)
    columns = np.hstack(
        [track.matrices[:, :3].reshape(-1, 12), track.enabled[:, None], *track.values.values()]
    )
    peaks = np.abs(columns).max(axis=0)
    steps = peaks * 2.0**-_VALUE_BITS
    scales = lengths(track.matrices[:, :3, :3].transpose(0, 2, 1)).max(axis=0)
    # An object whose origin lies far from its faces swings them far with a small turn.
    size, lever = float(track.sizes.max()), max(float(lengths(np.abs(track.box).max(axis=0) * scales)), 1e-30)
    place = np.append(scales * min(size / lever, 1), size) * 2.0**-_PLACE_BITS
    steps[:12] = np.maximum(np.tile(place, 3), peaks[:12] * 2.0**-_ALL_BITS)
    steps[12] = 1
    return columns, 2.0 ** np.floor(np.log2(np.where(steps > 1e-30, steps, 1)))


def _build(arrays: Arrays) -> Track:
    header, planes = json.loads(arrays["header"].tobytes()), arrays["bends"]
    first, count = from_plain(tuple[int, int], header["frames"])
    if not 0 < count <= MAX_FRAMES or planes.shape != (4, len(header["moving"]), count):
        raise ValueError("its frames do not fit its numbers")
    zigzag = np.ascontiguousarray(planes.transpose(1, 2, 0), np.uint8).view("<u4")[..., 0].astype(np.int64)
    whole = np.repeat(np.array(header["starts"], np.int64)[:, None], count, axis=1)
    whole[header["moving"]] += ((zigzag >> 1) ^ -(zigzag & 1)).cumsum(axis=1).cumsum(axis=1)
    columns = whole.T * 2.0 ** np.clip(header["exponents"], -200, 200)
    matrices = np.tile(np.eye(4), (count, 1, 1))
    matrices[:, :3] = columns[:, :12].reshape(-1, 3, 4)
    channels = from_plain(tuple[tuple[ValueChannel, int], ...], header["channels"])
    edges = np.cumsum([13, *(width for _, width in channels)])
    if edges[-1] != columns.shape[1] or (np.diff(edges) < 1).any():
        raise ValueError("its channels do not fit its numbers")
    values = {
        channel: columns[:, a:b] for (channel, _), a, b in zip(channels, edges, edges[1:], strict=False)
    }
    box = np.array(header["box"], float).reshape(2, 3)
    return Track(range(first, first + count), matrices, columns[:, 12] > 0, box, values)
