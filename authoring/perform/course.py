"""The rules of the flying game (Hämäläinen, 2.2). Places are X plus i times Z, as seen from the front.

The rules only move objects and set their custom properties. Drivers in the scene make pictures of those.
"""

import cmath
import enum
import math
from collections.abc import Sequence

from ...core.lazy_dataclass import dataclass
from .flight import Flight
from .flight_controls import Controls, eased

FORMAT = 1
FLAME_REACH = 4.0

_RAIN_SECONDS = 2.0
_FISH_SPEED, _FLEEING_SPEED, _FISH_KNOCK = 2.0, 8.0, 5.0
_WIND_REACH, _WIND_PUSH = 7.0, 22.0
_OUT_OF_VIEW = 4.0

Channels = dict[tuple[str, str], tuple[float, ...]]
"""Values by an object's name and a data path."""


class Role(enum.StrEnum):
    FLYER = "flyer"
    CLOUD = "cloud"
    SUN = "sun"
    FISH = "fish"
    APPLE = "apple"
    WINDMILL = "windmill"
    TIMER = "timer"
    FIELD = "field"


@dataclass(frozen=True)
class Actor:
    name: str
    role: Role
    place: complex
    depth: float
    """Its Y, which the rules leave alone."""
    half_size: complex
    color: tuple[float, ...] = (1.0, 1.0, 1.0, 1.0)


@dataclass
class _Fish:
    actor: Actor
    place: complex
    direction: float
    is_fleeing: bool = False
    harmless_until: float = 0.0


class Course:
    def __init__(self, actors: Sequence[Actor]) -> None:
        """There must be a flyer, a field and a cloud."""
        self._actors = {role: [actor for actor in actors if actor.role is role] for role in Role}
        self._flyer, self._field = self._actors[Role.FLYER][0], self._actors[Role.FIELD][0]
        self.clouds = self._actors[Role.CLOUD]
        self.rained_at: dict[str, float] = {}
        self.seconds = 0.0
        """From the first flap to the last cloud."""
        self.fish = [_Fish(a, a.place, -math.copysign(1, a.place.real)) for a in self._actors[Role.FISH]]
        self.color = self._flyer.color
        self._eaten_at: dict[str, float] = {}
        self._time = self._wind = self._sails = self._flame = self._aim = 0.0
        self._place = self._flyer.place
        self._pointing: dict[str, float] = {}

    @property
    def is_finished(self) -> bool:
        return len(self.rained_at) == len(self.clouds)

    @property
    def next_cloud(self) -> Actor | None:
        full = (cloud for cloud in self.clouds if cloud.name not in self.rained_at)
        return min(full, key=lambda cloud: abs(cloud.place - self._place), default=None)

    @property
    def score(self) -> str:
        if self.is_finished:
            return f"The course was finished in {self.seconds:.1f} s"
        return f"{len(self.rained_at)} of {len(self.clouds)} clouds rained in {self.seconds:.1f} s"

    def step(self, flight: Flight, controls: Controls, seconds: float) -> None:
        self._time += seconds
        if flight.is_airborne and not self.is_finished:
            self.seconds += seconds
        self._keep_in_field(flight)
        self._place = complex(*flight.position[::2])
        for cloud in self.clouds:
            if self._touches(cloud.place, cloud):
                self.rained_at.setdefault(cloud.name, self._time)
        for apple in self._actors[Role.APPLE]:
            if apple.name not in self._eaten_at and self._touches(self._bounced(apple), apple):
                self._eaten_at[apple.name], self.color = self._time, apple.color
        self._flame = eased(self._flame, controls.shouting, seconds / 0.07)
        for fish in self.fish:
            self._swim(fish, flight, controls, seconds)
        self._blow(flight, seconds)
        self._point(flight, seconds)

    def channels(self) -> Channels:
        values: Channels = {(self._flyer.name, "color"): self.color}

        def put(actor: Actor, place: complex | None = None, **properties: float) -> None:
            values.update({(actor.name, f'["{key}"]'): (float(value),) for key, value in properties.items()})
            if place is not None:
                values[actor.name, "location"] = (place.real, actor.depth, place.imag)

        def since(times: dict[str, float], actor: Actor, seconds: float) -> float:
            return min((self._time - times.get(actor.name, self._time)) / seconds, 1)

        put(self._flyer, flame=self._flame, aim=self._aim)
        for cloud in self.clouds:
            put(cloud, rained=since(self.rained_at, cloud, _RAIN_SECONDS))
        for apple in self._actors[Role.APPLE]:
            put(apple, self._bounced(apple), eaten=since(self._eaten_at, apple, 0.2))
        for fish in self.fish:
            put(fish.actor, fish.place, direction=fish.direction, scared=fish.is_fleeing)
        for sun in self._actors[Role.SUN]:
            put(sun, angle=self._pointing.get(sun.name, 0), finished=self.is_finished)
        for windmill in self._actors[Role.WINDMILL]:
            put(windmill, angle=self._sails, wind=self._wind)
        for timer in self._actors[Role.TIMER]:
            put(timer, seconds=self.seconds, clouds=len(self.rained_at))
        return values

    def _touches(self, place: complex, actor: Actor) -> bool:
        away, room = self._place - place, actor.half_size + 0.7 * self._flyer.half_size
        return math.hypot(away.real / room.real, away.imag / room.imag) < 1

    def _bounced(self, apple: Actor) -> complex:
        return apple.place + 0.9j * abs(math.sin(2.6 * self._time + apple.place.real))

    def _keep_in_field(self, flight: Flight) -> None:
        middle, half = self._field.place, self._field.half_size
        for axis, centre, reach in ((0, middle.real, half.real), (2, middle.imag, half.imag)):
            if abs(beyond := flight.position[axis] - centre) > reach:
                flight.position[axis], flight.velocity[axis] = centre + math.copysign(reach, beyond), 0

    def _swim(self, fish: _Fish, flight: Flight, controls: Controls, seconds: float) -> None:
        if controls.shouting and not fish.is_fleeing and abs(fish.place - self._place) < FLAME_REACH:
            fish.direction, fish.is_fleeing = math.copysign(1, (fish.place - self._place).real), True
        speed = _FLEEING_SPEED if fish.is_fleeing else _FISH_SPEED
        across, home = fish.place.real + fish.direction * seconds * speed, fish.actor.place
        if (across - self._field.place.real) * fish.direction > self._field.half_size.real + _OUT_OF_VIEW:
            fish.direction, fish.is_fleeing = -fish.direction, False
        fish.place = complex(across, home.imag + 0.6 * math.sin(0.9 * (across - home.real)))
        is_harmless = fish.is_fleeing or self._time < fish.harmless_until or not flight.is_airborne
        if not is_harmless and self._touches(fish.place, fish.actor):
            fish.harmless_until = self._time + 1.5
            flight.velocity[2] = -_FISH_KNOCK
            flight.spin += 4 * fish.direction

    def _blow(self, flight: Flight, seconds: float) -> None:
        strongest = 0.0
        for windmill in self._actors[Role.WINDMILL]:
            away = self._place - windmill.place
            strength = max(0.0, 1 - abs(away) / _WIND_REACH)
            push = cmath.rect(_WIND_PUSH * strength * seconds, cmath.phase(away))
            flight.velocity[::2] += push.real, push.imag
            strongest = max(strongest, min(1.0, 4 * strength))
        self._wind = eased(self._wind, strongest, seconds / 0.4)
        self._sails += (0.3 + 9 * self._wind) * seconds

    def _point(self, flight: Flight, seconds: float) -> None:
        """The sun turns to the next cloud, and the flame to the nearest fish."""
        if cloud := self.next_cloud:
            for sun in self._actors[Role.SUN]:
                angle = cmath.phase(cloud.place - sun.place)
                self._pointing[sun.name] = _turned(self._pointing.get(sun.name, angle), angle, seconds / 0.2)
        ways = [way for fish in self.fish if abs(way := fish.place - self._place) < 2 * FLAME_REACH]
        nearest = min(ways, key=abs, default=math.copysign(1, flight.velocity[0]) + 0.3j)
        self._aim = _turned(self._aim, cmath.phase(nearest) + flight.tilt, seconds / 0.08)


def _turned(angle: float, target: float, time_constants: float) -> float:
    """By the short way, and with no jump that keyframes would show."""
    return eased(angle, angle + math.remainder(target - angle, math.tau), time_constants)
