"""One artist rating candidates in the sidebar. Whatever happens, the scene's own values can be put back."""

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
from ..authoring.tuning.blender.tunables import collection_of, resolve_in
from ..authoring.tuning.candidate_worker import BEST, CandidateWorker
from ..authoring.tuning.crowd import Crowd
from ..authoring.tuning.genetic import RATINGS_A_GENERATION
from ..authoring.tuning.study import MEDIA, Study, TunedScene
from ..authoring.tuning.tuning_requests import CandidatesJob
from ..capture.files.snapshot import take_snapshot
from ..capture.rna import dynamic
from ..core.errors import SceneProofError
from ..core.io.records import to_plain
from ..pipeline.process.job import Source
from ..pipeline.process.wheels import provide_libraries
from . import choices, staleness
from .main_loop import by_uid, start_timer, stop_timer
from .store import discard, explain, redraw, say, scratch_folder, user_folder

_MEDIUM = MEDIA[0]
_POLL_SECONDS, _WAIT_FOR_BEST_SECONDS = 0.1, 0.5


class RatingSession:
    def __init__(self, context: Context, crowd: Crowd) -> None:
        scene, self.crowd = context.scene, crowd
        self.shown: int | None = None
        self.is_waiting = True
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
            folder = scratch_folder()
            undo.callback(discard, folder)
            source = Source(choices.saved_path() or folder / "Untitled.blend", take_snapshot(folder))
            self._worker = CandidateWorker(crowd, choices.with_settings(context, CandidatesJob(), source))
            undo.callback(self._worker.close)
            self.close = undo.pop_all().close

    @property
    def scene(self) -> Scene | None:
        return by_uid(bpy.data.scenes, self.scene_id)

    @property
    def left_out(self) -> int:
        return sum(map(bool, self.crowd.database.faults.values()))

    def follow(self) -> None:
        for verdict in self._worker.poll():
            if verdict.candidate == BEST:
                self.best = self._contenders[bool(verdict.fault) and len(self._contenders) > 1]
                if verdict.fault:
                    say(f"The recommendation is broken, so the best that you rated is used. {verdict.fault}")
            elif verdict.fault:
                redraw()
        is_due = self.is_waiting and not self.is_ending and self._has_something_new()
        if is_due and (candidate := self.crowd.serve(_MEDIUM)):
            self.shown, self.is_waiting = candidate, False
            self.show()
            if scene := self.scene:
                scene.frame_current = scene.frame_start
            redraw()

    def rate(self, rating: int) -> None:
        if self.shown and not self.is_waiting:
            self.crowd.rate(_MEDIUM, self.shown, rating)
            self.is_waiting = True
            self.follow()

    def check_best(self) -> None:
        """`best` is there on return if the check is quick. Otherwise the timer applies it later."""
        if not self._contenders:
            self._contenders, self.is_waiting = self.crowd.contenders(_MEDIUM), True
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

    def _has_something_new(self) -> bool:
        """A crowd never waits, but one person would rather wait than rate the same candidate again."""
        seen = ratings() % RATINGS_A_GENERATION if self.crowd.study.optimiser == "genetic" else 0
        return self.crowd.ready() > seen or not self.crowd.unchecked()

    def show(self) -> None:
        if self.shown:
            self.set(self.crowd.values(self.shown))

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


def start(context: Context, optimiser: str) -> None:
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
    try:
        current = RatingSession(context, _last)
    except OSError as error:
        raise SceneProofError(f"a second Blender cannot be started: {error}") from error
    _last.warm_up()
    say("")
    start_timer(tick, _POLL_SECONDS)


def ratings() -> int:
    return len(_last.database.ratings[_MEDIUM]) if _last else 0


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
        session.close()
        session.restore()
        if scene := session.scene:
            scene.frame_current = session.frame
            paths = {(name, block): path for name, block, path in session.places()}
            for row in dynamic(scene).sceneproof_study:
                if (path := paths.get((row.name, row.block), row.path)) != row.path:
                    row.path = path
        redraw()


def tick() -> float | None:
    try:
        if current:
            current.follow()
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
