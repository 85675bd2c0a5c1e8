"""One artist rating or picking in the sidebar. Whatever happens, the scene's own values can be put back."""

import contextlib
import hashlib
import json
import math
import secrets
import time
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import bpy
from bpy.types import ID, Context, Scene

from ..authoring import own_values
from ..authoring.swimmer.swimmer_rig import catch_up
from ..authoring.tuning.blender import study_rows
from ..authoring.tuning.blender.followed_paths import FollowedPath
from ..authoring.tuning.blender.picture_wall import Box, PictureWall, viewport_pose
from ..authoring.tuning.blender.tunables import collection_of, resolve_in
from ..authoring.tuning.candidate_worker import CandidateWorker
from ..authoring.tuning.crowd import Crowd
from ..authoring.tuning.genetic import RATINGS_A_GENERATION
from ..authoring.tuning.populations import Learning
from ..authoring.tuning.study import MEDIA, Study, TunedScene
from ..authoring.tuning.tuning_requests import BEST, CandidatesJob
from ..capture.files.snapshot import take_snapshot
from ..capture.rna import dynamic
from ..core.errors import SceneProofError
from ..core.io.records import to_plain
from ..core.wording import listed
from ..pipeline.process.job import Source
from ..pipeline.process.wheels import provide_libraries
from . import choices, staleness
from .main_loop import by_uid, covered_width, start_timer, stop_timer, viewports
from .store import discard, explain, redraw, say, scratch_folder, user_folder

_MEDIUM = MEDIA[0]
_POLL_SECONDS, _WAIT_FOR_BEST_SECONDS = 1 / 12, 0.5


class RatingSession:
    def __init__(self, context: Context, crowd: Crowd, is_picking: bool) -> None:
        scene, self.crowd, self.is_picking = context.scene, crowd, is_picking
        self.shown: list[int] = []
        self.is_waiting, self._is_playing = True, False
        self.wall: PictureWall | None = None
        """The pictures of those shown, unless the viewport shows the candidate."""
        self.looked_at: int | None = None
        """The place of the one that the artist looks at in the viewport, in place of the pictures."""
        self.answered: list[tuple[str, list[int]]] = []
        """Each answer's key, and what was shown."""
        self._postponed: list[list[int]] = []
        self.scene_id, self.frame = scene.session_uid, scene.frame_current
        tunables = [study_rows.tunable_of(row) for row in dynamic(scene).sceneproof_study]
        # Undo frees the data itself, and names can change.
        self._places = {
            p.name: (collection_of(t.block), t.block.session_uid, FollowedPath(t.block, t.inner_path))
            for p, t in zip(crowd.study.parameters, tunables, strict=True)
            if not p.is_locked
        }
        self._own = {p.name: t.value for p, t in zip(crowd.study.parameters, tunables, strict=True)}
        self._contenders: list[dict[str, float]] = []
        self.best: dict[str, float] | None = None
        with contextlib.ExitStack() as undo:
            folder = self._folder = scratch_folder()
            undo.callback(discard, folder)
            source = Source(choices.saved_path() or folder / "Untitled.blend", take_snapshot(folder))
            job = CandidatesJob(previews=folder, pose=viewport_pose(context), needs_pictures=is_picking)
            self._worker = CandidateWorker(crowd, choices.with_settings(context, job, source))
            undo.callback(self._worker.close)
            self.close = undo.pop_all().close

    @property
    def scene(self) -> Scene | None:
        return by_uid(bpy.data.scenes, self.scene_id)

    @property
    def left_out(self) -> int:
        return sum(map(bool, self.crowd.database.faults.values()))

    @property
    def status(self) -> str:
        """What the artist waits for."""
        making = "Rendering candidates" if self.is_picking or self.wall else "Checking a candidate"
        return "Checking the best" if self.is_ending else self._worker.step or making

    @property
    def covering_wall(self) -> PictureWall | None:
        return self.wall if self.looked_at is None else None

    def follow(self) -> None:
        before = self.status
        for verdict in self._worker.poll():
            if verdict.candidate == BEST:
                self.best = self._contenders[bool(verdict.fault) and len(self._contenders) > 1]
                if verdict.fault:
                    say(f"The recommendation is broken, so the next best is used. {verdict.fault}")
            elif verdict.fault:
                redraw()
        if self.status != before:
            redraw()
        if not (display := self._worker.display):
            return
        if display.unseen:
            raise SceneProofError(display.why_refused)
        if display.only_live and not self.shown:
            say(f"No render shows {listed(display.only_live, 3)}. Judge that with Show in Viewport")
        if self.is_waiting and not self.is_ending and (turn := self._next_turn()):
            self._begin(turn)

    def answer(self, choice: int) -> None:
        """A rating, or the place of the best candidate."""
        if self.is_waiting:
            return
        key = secrets.token_hex(8)
        if not self.is_picking:
            self.crowd.rate(_MEDIUM, self.shown[0], choice, key)
        elif choice < len(self.shown):
            self.crowd.pick(_MEDIUM, self.shown, self.shown[choice], key)
        else:
            raise SceneProofError(f"only {len(self.shown)} candidates are shown")
        self.answered.append((key, self.shown))
        self.is_waiting = True
        redraw(viewport=True)
        self.follow()

    def go_back(self) -> None:
        key, turn = self.answered[-1]
        self.crowd.take_back(_MEDIUM, key)
        self.answered.pop()
        if not self.is_waiting:
            self._postponed.append(self.shown)
        self._begin(turn)

    def look_at(self, place: int | None) -> None:
        self.looked_at = place
        self.show()
        if scene := self.scene:
            scene.frame_current = self.frame if self.covering_wall else scene.frame_start
        redraw(viewport=True)

    def play(self, is_wanted: bool) -> None:
        """It stops only a playback that it has started."""
        if is_wanted != self._is_playing and (window := staleness.window_showing(self.scene_id)):
            with bpy.context.temp_override(window=window):
                if is_wanted and not window.screen.is_animation_playing:
                    bpy.ops.screen.animation_play()
                    self._is_playing = True
                elif not is_wanted:
                    bpy.ops.screen.animation_cancel(restore_frame=False)
                    self._is_playing = False

    def _next_turn(self) -> list[int] | None:
        """A crowd never waits, but one person would rather wait than judge the same candidate again."""
        if self._postponed:
            return self._postponed.pop()
        if self.is_picking:
            return self.crowd.lineup(_MEDIUM, may_repeat=False)
        seen = answers() % RATINGS_A_GENERATION if self.crowd.study.optimiser == "genetic" else 0
        is_due = self.crowd.ready() > seen or not self.crowd.unchecked()
        return [candidate] if is_due and (candidate := self.crowd.serve(_MEDIUM)) else None

    def _begin(self, turn: list[int]) -> None:
        self.shown, self.is_waiting, display = turn, False, self._worker.display
        if display and (self.is_picking or display.only_rendered):
            self.wall = PictureWall([self._folder / f"{candidate}.jpg" for candidate in turn], display)
        self.look_at(None)

    def check_best(self, top_rated: bool) -> None:
        """`best` is there on return if the check is quick. Otherwise the timer applies it later."""
        if not self._contenders:
            self._contenders, self.is_waiting = self.crowd.contenders(_MEDIUM, top_rated), True
            checked = map(self.crowd.values, filter(self.crowd.is_sound, self.crowd.database.values))
            if self._contenders[0] in checked:
                self.best = self._contenders[0]
            else:
                self._worker.urgent = self._contenders[0]
        # Without a window there is no timer.
        deadline = math.inf if bpy.app.background else time.monotonic() + _WAIT_FOR_BEST_SECONDS
        while not self.best and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS / 10)
            self.follow()

    @property
    def is_ending(self) -> bool:
        return bool(self._contenders)

    def show(self) -> None:
        if self.shown and (place := self.looked_at if self.is_picking else 0) is not None:
            self.set(self.crowd.values(self.shown[place]))
        elif self.shown:
            self.restore()

    def restore(self) -> None:
        self.set(self._own)

    def set(self, values: Mapping[str, float]) -> None:
        """What was deleted meanwhile is passed over, so that the rest still gets its value."""
        own = {}
        for name, block, path in self.places():
            try:
                (tunable := resolve_in(block, path)).set(values[name])
                own[tunable.full_path] = self._own[name]
            except SceneProofError:
                if values is self._own:
                    lost = f"'{name}' is not there any more, so its value of {values[name]:g}"
                    say(f"{lost} could not be put back", is_problem=True)
        if scene := self.scene:
            own_values.note(
                scene, own_values.RATING, own if self is current and values is not self._own else {}
            )
            with contextlib.suppress(SceneProofError):
                catch_up(scene)

    def places(self) -> list[tuple[str, ID, str]]:
        """Each parameter's name, block and path, as they are now."""
        return [
            (name, block, path.within(block))
            for name, (collection, uid, path) in self._places.items()
            if (block := by_uid(getattr(bpy.data, collection), uid))
        ]


current: RatingSession | None = None
_database: Path | None = None
_last: Crowd | None = None
"""Its ratings count again in the next session, if that is of the same study."""


def start(context: Context, optimiser: str, is_picking: bool) -> None:
    global current, _last, _database
    provide_libraries()
    scene = context.scene
    tuned = TunedScene(Path(bpy.data.filepath), scene.name)
    study = Study(tuple(study_rows.parameters_of(scene)), optimiser, secrets.randbelow(10**9), scene=tuned)
    study.check()
    if not _last or _identity(_last.study) != _identity(study):
        _close_ratings()
        _database = _database_of(scene, study)
        _last = Crowd(study, _database, media=[_MEDIUM])
    # The scene may have been edited since: its names, and what breaks it.
    _last.study = replace(_last.study, parameters=study.parameters)
    _last.database.faults.clear()
    if isinstance(population := _last.populations[_MEDIUM], Learning):
        population.is_rating, population.is_picking = not is_picking, is_picking
    elif is_picking:
        raise SceneProofError("the genetic optimiser takes ratings, not picks")
    try:
        current = RatingSession(context, _last, is_picking)
    except OSError as error:
        raise SceneProofError(f"a second Blender cannot be started: {error}") from error
    _last.warm_up()
    say("")
    start_timer(tick, _POLL_SECONDS)


def running() -> RatingSession:
    if not current:
        raise SceneProofError("start rating first")
    return current


def answers() -> int:
    return _last.answers(_MEDIUM) if _last else 0


def tally() -> str:
    return _last.tally(_MEDIUM) if _last else ""


def describe(values: Mapping[str, float]) -> str:
    return _last.describe(_MEDIUM, values) if _last else ""


def wall_in(context: Context) -> PictureWall | None:
    """The pictures cover only a viewport that has its sidebar open."""
    if (
        current
        and context.scene.session_uid == current.scene_id
        and dynamic(context.space_data).show_region_ui
    ):
        return current.covering_wall
    return None


def free_box(context: Context) -> Box:
    """The part of the viewport that no toolbar, sidebar or header hides."""
    area, region = context.area, context.region
    headers = sum(each.height for each in area.regions if "HEADER" in each.type and each.height > 1)
    top = headers * context.preferences.system.use_region_overlap
    left, right = covered_width(area, "TOOLS"), covered_width(area, "UI")
    return left, 0, region.width - left - right, region.height - top


def forget_ratings() -> None:
    _close_ratings()
    if _database:
        _database.unlink(missing_ok=True)


def _close_ratings() -> None:
    global _last
    if _last:
        _last.database.close()
    _last = None


def end() -> None:
    """Puts every value back."""
    global current
    session, current = current, None
    if session:
        session.play(False)
        session.close()
        session.restore()
        if scene := session.scene:
            scene.frame_current = session.frame
            paths = {(name, block): path for name, block, path in session.places()}
            for row in dynamic(scene).sceneproof_study:
                if (path := paths.get((row.name, row.block), row.path)) != row.path:
                    row.path = path
        redraw(viewport=True)


def tick() -> float | None:
    try:
        if current:
            current.follow()
            current.play(bool(current.shown) and not (current.covering_wall or bpy.app.background))
            for area in viewports() if (wall := current.covering_wall) and wall.is_film else ():
                area.tag_redraw()
        if current and current.best and (window := staleness.window_showing(current.scene_id)):
            with bpy.context.temp_override(window=window):
                dynamic(bpy.ops).sceneproof.apply_best("EXEC_DEFAULT", True)
    except Exception as error:
        end()
        say(explain(error), is_problem=True)
    return _POLL_SECONDS if current else None


def before_save(*_: object) -> None:
    """A candidate never reaches the artist's file."""
    if current:
        current.restore()


def note_renames(*_: object) -> None:
    if current:
        current.places()


def show_again(*_: object) -> None:
    if current:
        current.show()


def leave_file() -> None:
    global _database
    end()
    _close_ratings()
    _database = None
    stop_timer(tick)


def _database_of(scene: Scene, study: Study) -> Path:
    """One for each set of parameters and ranges, which outlasts the open file."""
    rows = [row.id or bpy.data.filepath for row in dynamic(scene).sceneproof_study]
    name = hashlib.sha256(json.dumps([rows, to_plain(_identity(study))]).encode()).hexdigest()[:32]
    return Path(user_folder("ratings") or bpy.app.tempdir, f"{name}.sqlite")


def _identity(study: Study) -> object:
    """The same after a rename, and after Apply Best."""
    return study.optimiser, [replace(p, path="", value=p.value * p.is_locked) for p in study.parameters]
