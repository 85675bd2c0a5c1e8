"""The lamps and the world of a scene, as far as they decide its light."""

from collections import defaultdict
from collections.abc import Callable, Hashable
from dataclasses import field

import numpy as np

from ..geometry.arrays import Floats
from ..io.records import stored_as
from ..lazy_dataclass import dataclass

Triple = tuple[float, float, float]
SKY_ROWS, SKY_COLUMNS = 8, 16


@dataclass(frozen=True)
class Lamp:
    kind: str
    power: float
    color: Triple
    settings: dict[str, float] = field(default_factory=dict)
    """Under the names that Blender shows, such as "Spot Size"."""
    nodes: str = ""
    """A digest of what its node tree adds."""
    position: Triple | None = None
    direction: Triple | None = None
    """Each is None where it makes no difference, or where an instancer places the lamp."""
    mount: str = ""
    """A digest of its place on a mesh that carries it."""
    reach: Triple | None = None
    """The extent of an oblong area light along the world's axes."""
    copies: tuple[Triple, ...] = ()
    """Where instancers that show nothing but lights place it."""


@dataclass(frozen=True)
class Sky:
    name: str = ""
    fingerprint: str = ""
    panorama: str = ""
    """Linear RGB as hexadecimal half floats: one colour, or SKY_ROWS x SKY_COLUMNS. Empty until rendered."""
    images: dict[str, str] = field(default_factory=dict)
    """The digest of each image, by name."""
    indirect_digest: str = field(default="", metadata=stored_as("backstage"))
    """A digest of what it may show only to other rays than the camera's."""

    @property
    def radiance(self) -> Floats:
        values = np.frombuffer(bytes.fromhex(self.panorama), "<f2").astype(float).reshape(-1, 3)
        return np.broadcast_to(values, (SKY_ROWS * SKY_COLUMNS, 3))


@dataclass(frozen=True)
class Lighting:
    lamps: dict[str, Lamp] = field(default_factory=dict)
    sky: Sky = field(default_factory=Sky)


def as_panorama(radiance: Floats) -> str:
    return np.clip(np.nan_to_num(radiance), 0, 6e4).astype("<f2").tobytes().hex()


def pair_lamps(approved: dict[str, Lamp], now: dict[str, Lamp]) -> dict[str, str]:
    """Today's name for each approved lamp that is still there."""
    keys: tuple[Callable[[str, Lamp], Hashable], ...] = (
        lambda name, lamp: (name, repr(lamp)),
        lambda name, lamp: repr(lamp),
        lambda name, lamp: name,
        lambda name, lamp: (lamp.kind, lamp.position, lamp.direction),
        lambda name, lamp: (lamp.kind, lamp.power, lamp.color),
    )
    names: dict[str, str] = {}
    gone, new = dict(approved), dict(now)
    for key in keys:
        waiting = defaultdict(list)
        for name, lamp in gone.items():
            waiting[key(name, lamp)].append(name)
        for name, lamp in list(new.items()):
            if candidates := waiting.get(key(name, lamp)):
                old = candidates.pop(0)
                names[old] = name
                del gone[old], new[name]
    return names
