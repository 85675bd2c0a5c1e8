"""`tune new` and `tune apply`."""

import contextlib
import secrets
import shutil
import time
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from ...authoring.swimmer.parameters import PARAMETERS
from ...authoring.tuning.crowd import Crowd
from ...authoring.tuning.study import MEDIA, QUESTION, Study, StudyFolder, TunedScene
from ...core.errors import SceneProofError
from ...core.findings import Severity
from ...core.wording import count, listed
from ...reports.terminal import printable
from ..job import Event, Job, Source, Verb
from ..run import run_to_end
from ..tasks import Answer, Task
from ..wheels import provide_libraries
from .locks import locked
from .maker import Maker
from .orders import Applying, Range, Reading, SceneRead, Verdict

T = TypeVar("T")
POLL_SECONDS = 0.03
_FIRST_READY, _MOST_WAITED_FOR = 4, 40


def say(text: str) -> None:
    print(printable(text), flush=True)


def new(options: Namespace) -> None:
    folder = StudyFolder(options.study)
    if options.swimmer and options.parameters:
        raise SceneProofError("--parameter goes with --scene; the swimmer has its own 33")
    question = options.question or ("How lifelike are these dolphins?" if options.swimmer else QUESTION)
    seed = secrets.randbelow(10**9) if options.seed is None else options.seed
    study = Study(PARAMETERS, options.optimiser, seed, question)
    with _new_folder(folder.path):
        if options.swimmer:
            study = replace(study, parameters=locked(PARAMETERS, options.locks))
        else:
            study = _of_scene(study, folder, options)
        study.check()
        with Crowd(study, folder.database) as crowd:
            if study.scene:
                with contextlib.closing(start_making(crowd, folder, options.allow_scripts)) as maker:
                    make_first(crowd, maker, _FIRST_READY)
            for population in crowd.populations.values():
                population.upcoming()
        folder.write(study)
    say(f"Made a study of {count(len(crowd.space), 'parameter')}. Next: sceneproof tune serve {folder.path}")


def start_making(crowd: Crowd, folder: StudyFolder, allow_scripts: bool) -> Maker:
    provide_libraries()
    folder.previews.mkdir(exist_ok=True)
    for candidate in list(filter(crowd.is_sound, crowd.ledger.faults)):
        if not (folder.previews / f"{candidate}.glb").exists():
            del crowd.ledger.faults[candidate]
    return Maker(crowd, _job(crowd.study, folder, allow_scripts), folder.previews)


def make_first(crowd: Crowd, maker: Maker, wanted: int) -> None:
    checked = 0
    while (ready := crowd.ready()) < wanted:
        if ready and (checked >= _MOST_WAITED_FOR or not crowd.unchecked()):
            return
        time.sleep(POLL_SECONDS)
        checked += len(tell_broken(maker.poll()))


def tell_broken(verdicts: list[Verdict]) -> list[Verdict]:
    for verdict in verdicts:
        if verdict.fault:
            say(f"Candidate {verdict.candidate} is left out. {verdict.fault}")
    return verdicts


def apply(options: Namespace) -> None:
    provide_libraries()
    folder = StudyFolder(options.study)
    study, output = folder.read(), options.output or folder.path / "best.blend"
    with Crowd(study, folder.database) as crowd:
        medium = options.medium or max(MEDIA, key=lambda name: len(crowd.ledger.ratings[name]))
        contenders, ratings = crowd.contenders(medium), len(crowd.ledger.ratings[medium])
    if output.suffix.lower() != ".blend" or output.is_dir():
        raise SceneProofError(f"the output {output} should be a file that ends in .blend")
    for original in (options.scene, study.scene and study.scene.path, folder.scene_copy):
        if original and original.exists() and output.exists() and output.samefile(original):
            raise SceneProofError(f"the output {output} would overwrite the scene; name a copy")
    output.parent.mkdir(parents=True, exist_ok=True)
    job = _job(study, folder, options.allow_scripts, options.scene)
    request = Applying(study, tuple(contenders), output.absolute(), options.scene is not None)
    verdict = _ask(job, "apply_best", request, Verdict)
    if verdict.fault:
        say(f"The recommendation is broken, so the best rated candidate takes its place. {verdict.fault}")
    for name, value in contenders[verdict.candidate or 0].items():
        say(f"  {name} = {value:g}")
    say(f"Wrote {output}: the best of {count(ratings, 'rating')} on {medium}.")


def _of_scene(study: Study, folder: StudyFolder, options: Namespace) -> Study:
    provide_libraries()
    ranges = tuple(map(_range, options.parameters))
    folder.scene_copy.parent.mkdir()
    job = Job(Verb.TASK, (Source(options.scene),), allow_scripts=options.allow_scripts)
    read = _ask(
        job,
        "read_scene",
        Reading(ranges, tuple(options.locks), folder.scene_copy.parent.absolute()),
        SceneRead,
    )
    if read.unseen:
        say(
            f"The page's preview does not change with {listed(read.unseen, 8)}. "
            "Lock them, or rate in Blender's sidebar, which shows everything."
        )
    scene = TunedScene(options.scene.absolute(), read.scene, Severity(options.fail_on))
    return replace(study, parameters=read.parameters, scene=scene)


def _range(text: str) -> Range:
    path, equals, numbers = text.rpartition("=")
    if not equals or "]" in numbers:
        return Range(text, ())
    try:
        parts = tuple(map(float, numbers.split(":")))
    except ValueError:
        parts = ()
    if len(parts) not in (2, 3):
        raise SceneProofError(f"the range '{numbers}' is not MIN:MAX or MIN:MAX:STEP")
    return Range(path, parts)


def _job(study: Study, folder: StudyFolder, allow_scripts: bool, instead: Path | None = None) -> Job:
    if not study.scene:
        return Job(Verb.TASK, (Source(instead or folder.path),), allow_scripts=allow_scripts)
    if not instead and not folder.scene_copy.is_file():
        raise SceneProofError(f"the study's copy of the scene, {folder.scene_copy}, is missing")
    source = Source(instead) if instead else Source(study.scene.path, folder.scene_copy.absolute())
    return Job(
        Verb.TASK, (source,), scene=study.scene.name, fail_on=study.scene.fail_on, allow_scripts=allow_scripts
    )


def _ask(job: Job, task: str, request: object, kind: type[T]) -> T:
    events: list[Event] = []
    (file,) = run_to_end(replace(job, task=Task.of(f"tuning.tasks:{task}", request)), events.append).files
    if file.error:
        raise SceneProofError(f"{file.path}: {file.error}")
    return next(answer for event in events if isinstance(event, Answer) and (answer := event.read(kind)))


@contextlib.contextmanager
def _new_folder(path: Path) -> Iterator[None]:
    """A study that fails half-way leaves nothing."""
    existed = path.exists()
    if existed and (not path.is_dir() or any(path.iterdir())):
        raise SceneProofError(f"{path} exists already; name a new or empty folder, so that no rating is lost")
    path.mkdir(parents=True, exist_ok=True)
    try:
        yield
    except BaseException:
        shutil.rmtree(path, ignore_errors=True)
        if existed:
            path.mkdir(exist_ok=True)
        raise
