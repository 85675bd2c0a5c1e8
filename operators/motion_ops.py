"""Compare Proxies and Steer Bounce. Each searches in a second Blender; only Apply and Bake edit the file."""

# mypy: disable-error-code="valid-type"

import bpy
from bpy.types import Context, Object

from ..authoring.motion.motion_requests import ProxyJob, SteeringJob
from ..capture.rna import dynamic
from ..capture.scene.naming import objects_by_name
from ..core.errors import SceneProofError
from ..core.io.safe_writes import write_atomically
from ..pipeline.process.job import Event
from ..ui_state import choices, runner
from ..ui_state.motion_results import chosen, found
from ..ui_state.store import say, scratch_folder
from .base import Button, JobButton

_PAGE_START = '<!doctype html><meta charset="utf-8"><meta name="color-scheme" content="light dark">'


class _OnActiveMesh(JobButton):
    requires = {
        "Make a mesh the active object": lambda context: context.object and context.object.type == "MESH"
    }


def _named(name: str) -> Object:
    if name not in (objects := objects_by_name()):
        raise SceneProofError(f"'{name}' is gone, or has another name now")
    return objects[name]


class CompareProxies(_OnActiveMesh):
    """Try collision shapes for the active object, and find the cheapest whose collisions look right"""

    bl_idname, bl_label = "sceneproof.compare_proxies", "Compare Proxies"

    def act(self, context: Context) -> None:
        from ..authoring.motion.proxies import ProxyComparison

        def keep(events: list[Event]) -> None:
            found.comparison = next((e for e in events if isinstance(e, ProxyComparison)), found.comparison)

        job = ProxyJob(body=choices.names_of([dynamic(context.object)])[0], at_once=int(chosen().at_once))
        runner.start(context, self.bl_label, job, keep)
        found.comparison = None


class ApplyProxy(Button):
    """Give the object this collision shape, and make it a rigid body if it is none"""

    bl_idname, bl_label = "sceneproof.apply_proxy", "Apply Collision Shape"
    bl_options = {"UNDO", "INTERNAL"}

    proxy: bpy.props.StringProperty(
        name="Shape", description="Its name in the list; none for the recommended one", options={"SKIP_SAVE"}
    )

    requires = {"Compare proxies first": lambda context: found.comparison}

    def act(self, context: Context) -> None:
        from ..authoring.motion.rigid_body_edits import apply_proxy

        assert found.comparison
        name, scores = found.comparison.object, found.comparison.scores
        score = (
            next((s for s in scores if s.name == self.proxy), None)
            if self.proxy
            else found.comparison.recommended
        )
        if score is None:
            raise SceneProofError(
                f"there is no shape '{self.proxy}'" if self.proxy else found.comparison.verdict
            )
        apply_proxy(dynamic(context.scene), _named(name), score.shape, score.spheres)
        say(f"'{name}' now collides as its {score.name}")


class OpenProxyPlot(Button):
    """Show plausibility against cost in the web browser"""

    bl_idname, bl_label = "sceneproof.open_proxy_plot", "Open Plot"

    requires = {"Compare proxies first": lambda context: found.comparison}

    def act(self, context: Context) -> None:
        assert found.comparison
        path = scratch_folder() / "proxies.html"
        page = _PAGE_START + found.comparison.figure().svg
        write_atomically(path, page.encode(errors="replace"))
        bpy.ops.wm.url_open(url=path.as_uri())


class SteerBounce(_OnActiveMesh):
    """Find the least noticeable changes to the active object's bounces that land it on the target"""

    bl_idname, bl_label = "sceneproof.steer_bounce", "Steer Bounce"

    def act(self, context: Context) -> None:
        from ..authoring.motion.steering import Steering

        def keep(events: list[Event]) -> None:
            found.steering = next((e for e in events if isinstance(e, Steering)), found.steering)

        name, target = choices.names_of([dynamic(context.object)])[0], chosen().target
        job = SteeringJob(
            body=name, target=target, point=None if target else dynamic(context.scene).cursor.location[:]
        )
        runner.start(context, self.bl_label, job, keep)
        found.steering = None


class BakeSteering(Button):
    """Key the steered path on every frame. It takes the place of the object's keys, or of its simulation"""

    bl_idname, bl_label = "sceneproof.bake_steering", "Bake Keyframes"
    bl_options = {"UNDO", "INTERNAL"}
    requires = {
        "There is no plausible path to bake": lambda context: found.steering and found.steering.is_plausible
    }

    def act(self, context: Context) -> None:
        from ..authoring.motion.rigid_body_edits import bake

        assert found.steering
        bake(_named(found.steering.object), found.steering)
        context.scene.frame_set(context.scene.frame_current)
        say(f"Baked the path of '{found.steering.object}'")
