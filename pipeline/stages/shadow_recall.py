"""Which lights need no render, because no edit since the approval can have changed their verdict."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property

from ...core.baseline.known_findings import LampVerdict, restored, stored_findings
from ...core.findings import Finding
from ...core.lazy_dataclass import dataclass
from ...core.shadows.render_planning import PlannedRender, RayGrid
from ...core.shadows.shadow_fingerprint import reach_digest, settings_digest
from ...core.shadows.shadow_renders import LitScene
from .shadow_cures import is_about_edges

MIN_PROMISE = 0.5
"""Of what a light's views could show when it was rendered."""
_RAYS = 96


@dataclass(frozen=True, eq=False)
class LampViews:
    """The renders that would judge one light, or the lights of one instancer."""

    planned: tuple[PlannedRender, ...]
    frames: Mapping[int | None, LitScene]
    rules: object

    def lit_scene(self, render: PlannedRender) -> LitScene:
        return self.frames.get(render.viewpoint.frame, self.frames[None])

    def verdict(self, findings: list[Finding], views: int) -> LampVerdict | None:
        if (stored := stored_findings(findings)) is None:
            return None
        return LampVerdict(self._settings, self._reach, float(f"{self._promise:.2g}"), views, stored)

    def recalled(self, before: LampVerdict | None, needs_picture: Callable[[Finding], bool]) -> bool:
        """Whether that verdict still stands."""
        if before is None or before.settings != self._settings:
            return False
        findings = restored(before.findings)
        if any(map(needs_picture, findings)):
            return False
        if findings and self._promise >= MIN_PROMISE * before.promise and all(map(self._persists, findings)):
            return True
        return bool(self._reach) and self._reach == before.reach

    def as_known(self, finding: Finding, before: LampVerdict | None) -> Finding:
        """A coarse map is one fault, whichever of its shadows happen to be the longest today."""
        earlier = before.findings if before and before.settings == self._settings else ()
        named = (name for old in earlier if old.check == finding.check for name in old.related)
        kept = (name for name in named if name in self.frames[None].world.object_numbers)
        related = tuple(dict.fromkeys((*finding.related, *kept)))
        return replace(finding, related=related) if is_about_edges(finding) else finding

    def _persists(self, finding: Finding) -> bool:
        """Coarse texels are the light's own fault, and hide its others. They show while that shadow does."""
        names = self.frames[None].world.object_numbers
        if not (is_about_edges(finding) and finding.related and all(n in names for n in finding.related)):
            return False
        # A small edit can send the window to another shadow.
        wholes = [(each, replace(grid, viewpoint=each.whole_view)) for each, grid in self._grids]
        return any(finding.related[0] in grid.casters(each.lamp) for each, grid in (*self._grids, *wholes))

    @cached_property
    def _grids(self) -> list[tuple[PlannedRender, RayGrid]]:
        return [(each, RayGrid(self.lit_scene(each), each.viewpoint, _RAYS)) for each in self.planned]

    @cached_property
    def _promise(self) -> float:
        return sum(render.promise for render in self.planned)

    @cached_property
    def _settings(self) -> str:
        return settings_digest(
            [(render, self.lit_scene(render).setup) for render in self.planned], self.rules
        )

    @cached_property
    def _reach(self) -> str:
        return reach_digest([(each, grid.lit_scene, grid.reached(each.lamp)) for each, grid in self._grids])
