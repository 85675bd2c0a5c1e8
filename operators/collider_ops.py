"""Make Collider. A second Blender fits the pieces, and then one step that can be undone builds them."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import TYPE_CHECKING

import bpy
from bpy.types import Context, Event, Object

from ..authoring.collider.collider_requests import BY_PROFILE, MADE_HERE, TARGETS, ColliderJob
from ..capture.motion.collision_shapes import is_compound_part
from ..capture.rna import dynamic
from ..capture.scene.naming import objects_by_name
from ..capture.scene.read_object_facts import has_surface
from ..core.errors import SceneProofError
from ..core.scene.engine_names import BLENDER, companion_of
from ..core.wording import count, listed
from ..pipeline.process.job import Event as JobEvent
from ..ui_state import choices, focus, runner
from ..ui_state.main_loop import by_uid
from ..ui_state.motion_results import chosen, found
from ..ui_state.store import as_sentence, say
from .base import JobButton, Outcome

if TYPE_CHECKING:
    from ..authoring.collider.collider_plan import ColliderPlan

TITLE = "Make Collider"


class MakeCollider(JobButton):
    """Give each selected object the cheapest boxes, capsules and hulls whose collisions look right"""

    bl_idname, bl_label = "sceneproof.make_collider", TITLE

    requires = {"Select the objects that need a collider": lambda context: any(_selected(context))}

    def invoke(self, context: Context, event: Event) -> Outcome:
        target = chosen().collider_for
        if not (
            caution := caution_for(list(_selected(context)), TARGETS if target == BY_PROFILE else [target])
        ):
            return self.execute(context)
        return context.window_manager.invoke_confirm(
            self, event, title=f"{TITLE}?", message=caution, confirm_text="Replace", icon="WARNING"
        )

    def act(self, context: Context) -> None:
        names = choices.names_of(list(_selected(context)))
        job = ColliderJob(bodies=names, target=chosen().collider_for, against_m=chosen().against_m)
        start_fitting(context, job)


def caution_for(objects: list[Object], targets: Sequence[str]) -> str:
    from ..authoring.collider.collider_objects import drawn_by_hand

    names = drawn_by_hand(objects, targets)
    return f"It {'may replace' if targets[1:] else 'replaces'} {listed(names)}." if names else ""


def start_fitting(context: Context, job: ColliderJob, then: Callable[[Context], None] | None = None) -> None:
    """The artist works on meanwhile, so each object is found again afterwards, and must be as it was."""
    from ..authoring.collider.collider_objects import build_colliders, drawn_by_hand, replaced_by
    from ..authoring.collider.collider_plan import ColliderPlan

    focus.leave_mode(context)
    scene_id, named = context.scene.session_uid, objects_by_name()
    before = {name: (named[name].session_uid, _form(context, named[name])) for name in job.bodies}
    given_up = drawn_by_hand([named[name] for name in job.bodies], TARGETS)

    def build(context: Context, plan: ColliderPlan) -> None:
        # Edit Mode keeps its own undo steps, which hold no new objects.
        focus.leave_mode(context)
        objects = {name: by_uid(context.scene.objects, uid) for name, (uid, _) in before.items()}
        for name, obj in objects.items():
            if obj is None or _form(context, obj) != before[name][1]:
                raise SceneProofError(f"'{name}' changed while its collider was being fitted. Try again")
        if new := [name for name in replaced_by(plan.colliders, dynamic(objects)) if name not in given_up]:
            raise SceneProofError(f"'{new[0]}' changed while the collider was being fitted. Try again")
        build_colliders(dynamic(context.scene), plan.colliders, dynamic(objects))
        if dynamic(bpy.ops.ed.undo_push).poll():
            bpy.ops.ed.undo_push(message=TITLE)
        found.colliders = _summary(context, plan)
        say(found.colliders, is_problem=not plan.passes)
        if then:
            then(context)

    def hear(events: list[JobEvent]) -> None:
        if plan := next((event for event in events if isinstance(event, ColliderPlan)), None):
            runner.afterwards(scene_id, lambda context: build(context, plan))

    runner.start(context, TITLE, job, hear)
    found.colliders = ""


def _selected(context: Context) -> Iterator[Object]:
    """A box selection takes earlier pieces along."""
    for obj in context.view_layer.objects.selected:
        is_piece = obj.get(MADE_HERE) or companion_of(obj.name) or is_compound_part(obj)
        if has_surface(obj) and not is_piece:
            yield obj


def _form(context: Context, obj: Object) -> Hashable:
    """Enough to notice an edit. A rig may pose it meanwhile."""
    from ..authoring.collider.collider_objects import vertex_digest

    evaluated = obj.evaluated_get(context.evaluated_depsgraph_get())
    scale = tuple(round(side, 3) for side in evaluated.matrix_world.to_scale()[:])
    if obj.find_armature():
        return scale, vertex_digest(obj)
    return scale, vertex_digest(evaluated), tuple(corner[:] for corner in dynamic(evaluated.bound_box))


def _summary(context: Context, plan: "ColliderPlan") -> str:
    short = [each.verdict for each in plan.colliders if not each.best.passes]
    made = sum(len(each.objects) for each in plan.colliders)
    lines = (
        [f"Made {count(made, 'collider')}.", *short[:2]]
        if plan.colliders[1:]
        else [plan.colliders[0].verdict]
    )
    lines += map(as_sentence, plan.refusals[:2])
    world = context.scene.rigidbody_world
    if world and world.point_cache.is_baked and any(each.target == BLENDER for each in plan.colliders):
        lines.append("The simulation is baked: bake it again to see the change.")
    return " ".join(lines)
