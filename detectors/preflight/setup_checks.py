"""Settings that work at the artist's desk, and spoil a night on a farm."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ...core.findings import Finding, Severity
from ...core.preflight.render_job import Culprit, RenderSetup
from ...core.wording import count, listed, percent
from ..data.locations import users
from ..registry import check


@check("render.camera", severity=Severity.ERROR, on=False, approvable=False)
def find_no_camera(setup: RenderSetup) -> Iterator[Finding]:
    """The scene has no active camera, so Blender refuses to render it."""
    if setup.lacks_camera:
        fix = "Select a camera, and use View > Cameras > Set Active Object as Camera."
        yield Finding(None, "There is no active camera.", "it was deleted, or never chosen", fix)


@check("render.unbaked", severity=Severity.ERROR, on=False, approvable=False)
def find_unbaked(setup: RenderSetup) -> Iterator[Finding]:
    """A simulation is not baked, so each machine of a farm starts it anew at its own first frame.

    That covers cloth, soft and rigid bodies, particles, hair dynamics, Dynamic Paint, fluids and
    simulation zones.
    """
    for objects, holders in _by_objects(setup.unbaked):
        yield users(setup.scene, objects).finding(
            "Its simulation will differ from one machine's frames to the next.",
            f"there is no bake for {listed(holders)}",
            "Bake it, and save the file.",
        )


@check("render.scripts", severity=Severity.WARNING, on=False)
def find_needed_scripts(setup: RenderSetup) -> Iterator[Finding]:
    """A driver or a registered script needs Python, which farms do not let a file run.

    A script that only adds a panel, as Rigify's does, is not needed there.
    """
    for objects, holders in _by_objects(setup.needs_python):
        yield users(setup.scene, objects).finding(
            "It needs Auto Run Python Scripts, which is off on most farms.",
            f"Python must run for {listed(holders)}",
            "Use a simple expression, or bake the result to keys.",
            kinds=holders,
        )


@check("render.leftovers", severity=Severity.WARNING, on=False)
def find_leftovers(setup: RenderSetup) -> Iterator[Finding]:
    """A setting for test renders is still on: a region, an override, a stray strip or a frame step.

    So are a simulation's cache that ends before the last frame, and a view layer that the compositor reads
    but that is switched off. An override on one of several layers that reach the output is a pass, and no
    fault. A Resolution Scale under 100% is info.
    """
    if setup.region is not None:
        message, fix = (
            f"Only {percent(setup.region)} of the frame will render.",
            "Switch it off under Output > Format.",
        )
        yield Finding(None, message, "Render Region is on", fix, topic="region")
    for override in setup.overrides:
        message = "The scene will not render in its own look."
        yield Finding(None, message, override, "Clear it under View Layer > Override.", topic=override)
    for objects, holders in _by_objects(setup.ending_early):
        yield users(setup.scene, objects).finding(
            f"Its simulation will freeze before the last frame, {setup.frames[-1]}.",
            f"the cache of {listed(holders)}",
            "Raise End under Cache, and bake it again.",
            "range",
        )
    for layer in setup.idle_layers:
        message = f"The compositor will get nothing from the view layer '{layer}'."
        yield Finding(None, message, "its Use for Rendering is off", "Switch it on.", topic=layer)
    if setup.covering_strips:
        yield Finding(
            None,
            "The sequencer will render in place of the scene.",
            f"it holds the strip {listed(setup.covering_strips)}, and no scene strip",
            "Delete the strips, or switch Sequencer off under Output > Post Processing.",
            topic="sequencer",
        )
    if setup.frames.step > 1:
        message = f"Only one frame in {setup.frames.step} will render."
        yield Finding(None, message, "the frame range has a Step", "Set it to 1.", topic="step")
    if setup.percentage < 100:
        message = f"It will render at {setup.percentage}% of its resolution."
        yield Finding(None, message, "its Resolution Scale is lowered", topic="scale", is_remark=True)


@check("render.output", severity=Severity.WARNING, on=False)
def find_bad_outputs(setup: RenderSetup) -> Iterator[Finding]:
    """The output is a movie, which no farm can share among machines, or lies at an absolute path.

    Most farms replace the render's own path, so that one is info. They leave File Output nodes alone.
    """
    if setup.is_movie and len(setup.frames) > 1:
        yield Finding(
            None,
            f"All {count(len(setup.frames), 'frame')} go into one movie, which a crash would lose.",
            "the output's File Format is a video",
            "Render PNG or OpenEXR frames, and encode them afterwards.",
            topic="movie",
        )
    for index, path in enumerate(setup.outputs):
        if not path.startswith("//"):
            writer = "A File Output node" if index else "The render"
            message = f"{writer} writes to {path or 'no folder'}, on whichever machine it runs."
            finding = Finding(
                None, message, "its path is not relative", "Start the path with //.", topic=path
            )
            yield replace(finding, is_remark=not index)


def _by_objects(culprits: Sequence[Culprit]) -> Iterator[tuple[tuple[str, ...], list[str]]]:
    holders = defaultdict(list)
    for culprit in culprits:
        holders[culprit.objects].append(culprit.holder)
    return iter(holders.items())
