"""The evidence that the motion checks share, worked out once."""

from functools import cached_property

from ...core.lazy_dataclass import dataclass
from ...core.motion.bodies import Body, Motion
from ...core.motion.colliders import Collider
from ...core.motion.collisions import Collision, appraise
from ...core.motion.impacts import Impacts
from ...core.motion.intrusions import Intrusion, find_intrusions
from ...core.motion.propulsion import is_named, why_driven
from ...core.motion.thresholds import Thresholds
from ...core.motion.velocity_changes import Trajectory
from ...core.settings import setting
from ..registry import NotApplicable

NOTHING_MOVES = "no rigid object moves"


@dataclass(frozen=True)
class CollisionSettings(Thresholds):
    self_driven: tuple[str, ...] = setting((), "Names, with * for any text, of things that drive themselves")
    passable: tuple[str, ...] = setting(
        ("*water*", "*ocean*", "*fog*", "*cloud*", "*smoke*", "*grass*", "*portal*"),
        "Names of things that others may pass through",
    )
    camera_only: bool = setting(True, "Whether a fault outside the camera's picture is only an info")


@dataclass(frozen=True, eq=False)
class CollisionMeshes:
    """Unreal's collision meshes for one body, in its space."""

    names: tuple[str, ...]
    collider: Collider
    body: Body


@dataclass(frozen=True, eq=False)
class MotionAnalysis:
    motion: Motion
    settings: CollisionSettings
    stand_ins: tuple[CollisionMeshes, ...] = ()
    illustrates: bool = False

    @cached_property
    def paths(self) -> dict[Body, Trajectory]:
        if not self.motion.movers:
            raise NotApplicable(NOTHING_MOVES)
        return {body: Trajectory(body) for body in self.motion.movers}

    @cached_property
    def impacts(self) -> Impacts:
        return Impacts(self.motion, self.paths)

    @cached_property
    def driven(self) -> dict[Body, str]:
        """The movers that are not free bodies, and why."""
        reasons = {body: why_driven(body, self.impacts, self.settings.self_driven) for body in self.paths}
        return {body: reason for body, reason in reasons.items() if reason}

    @cached_property
    def collisions(self) -> list[Collision]:
        return list(
            appraise(self.impacts, lambda body: body.moves and body not in self.driven, self.settings)
        )

    @cached_property
    def intrusions(self) -> list[Intrusion]:
        found = find_intrusions(self.motion, self.paths)
        return [each for each in found if not (self.is_passable(each.body) or self.is_passable(each.other))]

    def is_passable(self, body: Body) -> bool:
        return is_named(body, self.settings.passable)
