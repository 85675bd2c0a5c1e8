"""Tries the scene as a farm would render it."""

from collections.abc import Iterator

from ...capture.picture.camera_renderer import NoRenderer, why_unknown_engine
from ...capture.picture.frame_choice import frames_to_store
from ...capture.preflight.read_render_setup import is_only_a_set, read_render_setup
from ...capture.preflight.render_cost import render_cost
from ...capture.preflight.trial_frames import trial_frames
from ...core.preflight.render_job import RenderCost, RenderSetup, TrialFrames
from ..checking.check_runner import CheckRunner
from ..checking.reference import Reference
from ..checking.stage import State, stage
from ..process.job import Event, Progress
from ..process.opened_file import OpenScene

MAX_TIMED_FRAMES = 3


@stage(RenderSetup | TrialFrames | RenderCost, spoils=State.ALL, last=True)
def check_render_job(side: OpenScene, reference: Reference, runner: CheckRunner) -> Iterator[Event]:
    opened, allow_scripts = side.file, runner.job.allow_scripts
    opened.reopen()
    scene = opened.blender_scene
    if is_only_a_set(scene):
        runner.skip(runner.checks(RenderSetup | TrialFrames | RenderCost), "it is only another scene's set")
        return
    setup = read_render_setup(scene, side.scene, allow_scripts)
    yield from runner.findings(setup)
    if setup.lacks_camera:
        runner.skip(runner.checks(TrialFrames | RenderCost), "there is no camera")
    elif reason := why_unknown_engine(scene):
        runner.fail(runner.checks(TrialFrames | RenderCost), reason)
    else:
        try:
            yield from _try_frames(side, setup.frames, runner)
        except NoRenderer as error:
            runner.fail(runner.checks(TrialFrames | RenderCost), str(error))


def _try_frames(side: OpenScene, every: range, runner: CheckRunner) -> Iterator[Event]:
    scene, scratch, allow_scripts = side.file.blender_scene, side.file.scratch, runner.job.allow_scripts
    frames = frames_to_store(scene)
    if runner.checks(TrialFrames):
        yield Progress("Rendering trial frames")
        trials = tuple(trial_frames(scene, side.scene, frames, scratch, allow_scripts))
        yield from runner.findings(TrialFrames(side.scene, every, trials))
        if any(trial.picture.refusal for trial in trials):
            runner.skip(runner.checks(RenderCost), "Blender refuses to render it")
    if runner.checks(RenderCost):
        yield Progress("Timing the render")
        yield from runner.findings(render_cost(scene, frames[:MAX_TIMED_FRAMES], scratch, allow_scripts))
