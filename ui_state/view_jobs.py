"""Validates the view that is on screen, and finds the surface that no view shows."""

import functools
from dataclasses import field
from pathlib import Path

import numpy as np
from bpy.types import Context, Object, Scene

from ..capture.rna import dynamic, matrix_of
from ..core.baseline.revision import Revision
from ..core.errors import SceneProofError
from ..core.findings import Figure, FileReport, Severity
from ..core.geometry.arrays import bounds, transform
from ..core.lazy_dataclass import dataclass
from ..core.views import walkthrough
from ..core.views.inspection_data import SegmentedCloud
from ..core.wording import count
from ..pipeline.process.job import Event
from ..pipeline.verb_jobs import UnseenSurfaceJob, ValidateJob
from . import choices, runner, validation_jobs, walkthroughs
from .store import redraw, say, scratch_folder, state

THIS_VIEW = "This View"


@dataclass(frozen=True, eq=False)
class Unseen:
    scene_id: int
    clouds: list[SegmentedCloud] = field(default_factory=list)
    """Of the object that was seen least, first."""
    coverage: dict[str, float] = field(default_factory=dict)


unseen: Unseen | None = None


def validate_view(context: Context) -> None:
    view = walkthroughs.view_of(context, THIS_VIEW)
    viewpoint, depsgraph = view.viewpoint(view.poses[0], 640), context.evaluated_depsgraph_get()

    def may_show(obj: Object) -> bool:
        evaluated = obj.evaluated_get(depsgraph)
        corners = transform(matrix_of(evaluated.matrix_world), np.array(evaluated.bound_box))
        # An object's box leaves out what it instances.
        may_instance = obj.is_instancer or any(modifier.type == "NODES" for modifier in obj.modifiers)
        return may_instance or viewpoint.may_see(bounds(corners))

    names = choices.names_of(
        [obj for obj in context.scene.objects if choices.is_rendered(obj) and may_show(obj)]
    )
    if not names:
        raise SceneProofError("no object that renders is in this view")
    path = _view_file()
    path.parent.mkdir(exist_ok=True)
    path.write_text(walkthrough.encode(view), encoding="ascii")

    def conclude(report: FileReport) -> None:
        changes = sum(finding.severity is not Severity.INFO for finding in report.findings)
        objects = count(len(names), "object")
        say(f"{count(changes, 'change') if changes else 'No change'} in the {objects} of this view")

    if state.results:
        # They are of another place.
        outdated = maps_in(dynamic(context.scene))
        state.results.figures = tuple(figure for figure in state.results.figures if figure not in outdated)
    only = tuple(check.id for check in choices.checks() if check.takes(Revision))
    job = ValidateJob(objects=names, only=only, walkthroughs=(path,), walkthroughs_only=True)
    validation_jobs.validate(context, job, merge=True, then=conclude)


def maps_in(scene: Scene) -> list[Figure]:
    """The consistency map and the confidence map of the view that was validated last."""
    figures = state.results.figures if state.results and state.is_about(scene) else ()
    return [figure for figure in figures if figure.view == THIS_VIEW]


@functools.cache
def _view_file() -> Path:
    """It outlives the job, because validating again reads it again."""
    return scratch_folder() / "view.json"


def show_unseen(context: Context) -> None:
    """Of the objects in the sidebar's scope."""
    found, job = Unseen(context.scene.session_uid), UnseenSurfaceJob(objects=choices.scope_names(context))

    def hear(events: list[Event]) -> None:
        global unseen
        found.clouds.extend(event for event in events if isinstance(event, SegmentedCloud))
        if isinstance(report := events[-1], FileReport) and not report.error:
            found.coverage.update(report.coverage)
            found.clouds.sort(key=lambda cloud: report.coverage.get(cloud.object, 1))
            unseen = found
            say("" if found.clouds else "The sweeps see all the surface that can be reached")
            redraw(viewport=True)

    runner.start(context, "The search for unseen surface", job, hear)


def hide_unseen() -> None:
    global unseen
    unseen = None


def unseen_in(scene: Scene) -> "Unseen | None":
    return unseen if unseen and unseen.scene_id == scene.session_uid else None


def coverage_in(scene: Scene) -> dict[str, float]:
    judged = state.results.coverage if state.results and state.is_about(scene) else {}
    return judged | found.coverage if (found := unseen_in(scene)) else judged
