"""`tune new` and `tune apply`."""

import contextlib
import hashlib
import os
import secrets
import shutil
import time
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from ...authoring.swimmer.parameters import PARAMETERS
from ...authoring.tuning.candidate_worker import CandidateWorker
from ...authoring.tuning.crowd import Crowd
from ...authoring.tuning.parameter_space import locked
from ...authoring.tuning.study import MEDIA, QUESTION, Display, Study, StudyFolder, TunedScene
from ...authoring.tuning.tuning_requests import (
    Applied,
    ApplyJob,
    CandidatesJob,
    CandidateVerdict,
    Range,
    ReadStudyJob,
    SceneRead,
)
from ...core.errors import SceneProofError
from ...core.findings import Severity
from ...core.io.project import real_path
from ...core.wording import count, listed
from ...pipeline.process.job import Source
from ...pipeline.process.wheels import provide_libraries
from ...reports.terminal import say
from ..run_job import result_of

POLL_SECONDS = 0.03
_FIRST_READY, MAX_WAITED_FOR = 4, 40


def new(options: Namespace) -> None:
    folder = StudyFolder(options.study)
    if options.swimmer and options.parameters:
        raise SceneProofError("--parameter goes with --scene; the swimmer has its own 33")
    question = options.question or ("How lifelike are these dolphins?" if options.swimmer else QUESTION)
    seed = secrets.randbelow(10**9) if options.seed is None else options.seed
    study = Study(PARAMETERS, options.optimiser, seed, question, id=secrets.token_hex(8))
    with _new_folder(folder.path):
        if options.swimmer:
            study = replace(study, parameters=locked(PARAMETERS, options.locks))
        else:
            study = _of_scene(study, folder, options)
        study.check()
        with Crowd(study, folder.database) as crowd:
            if study.scene:
                maker = start_making(crowd, study.scene, folder, options.allow_scripts)
                with contextlib.closing(maker):
                    say("Trying each parameter, to see how it shows.")
                    if reason := measure(crowd, maker).why_refused:
                        raise SceneProofError(reason)
                    make_first(crowd, maker, _FIRST_READY)
            for population in crowd.populations.values():
                population.upcoming()
        folder.write(crowd.study)
    say(f"Made a study of {count(len(crowd.space), 'parameter')}. Next: sceneproof tune serve {folder.path}")


def start_making(
    crowd: Crowd, scene: TunedScene, folder: StudyFolder, allow_scripts: bool
) -> CandidateWorker:
    provide_libraries()
    folder.previews.mkdir(exist_ok=True)
    if not folder.scene_copy.is_file():
        raise SceneProofError(f"the study's copy of the scene, {folder.scene_copy}, is missing")
    # The link to the scene's bakes is made anew, because the scene may have moved.
    for link in filter(Path.is_symlink, folder.scene_copy.parent.glob("blendcache_*")):
        link.unlink()
    original = folder.find_scene(scene) or scene.path
    if _is_edited(original, folder):
        say(f"{original} was saved after the study was made. Raters see the scene as it was then.")
    source = Source(original, folder.scene_copy.absolute())
    job = CandidatesJob((source,), previews=folder.previews.absolute(), for_page=True, display=scene.display)
    job = replace(job, allow_scripts=allow_scripts, scene=scene.name, fail_on=scene.fail_on)
    return CandidateWorker(crowd, job)


def measure(crowd: Crowd, maker: CandidateWorker) -> Display:
    """Waits until it is known how the candidates show, and notes that in the crowd's study."""
    while not (display := maker.display):
        time.sleep(POLL_SECONDS)
        maker.poll()
    assert crowd.study.scene
    crowd.study = replace(crowd.study, scene=replace(crowd.study.scene, display=display))
    if display.only_rendered:
        say(f"Raters get Blender's renders: the 3D preview cannot show {listed(display.only_rendered, 8)}.")
    return display


def make_first(crowd: Crowd, maker: CandidateWorker, wanted: int) -> None:
    checked = 0
    while (ready := crowd.ready()) < wanted:
        if ready and (checked >= MAX_WAITED_FOR or not crowd.unchecked()):
            return
        time.sleep(POLL_SECONDS)
        checked += len(tell_broken(maker.poll()))


def tell_broken(verdicts: list[CandidateVerdict]) -> list[CandidateVerdict]:
    for verdict in verdicts:
        if verdict.fault:
            say(f"Candidate {verdict.candidate} is left out. {verdict.fault}")
    return verdicts


def apply(options: Namespace) -> None:
    provide_libraries()
    folder = StudyFolder(options.study)
    study, output = folder.read(), options.output or folder.path / "best.blend"
    with Crowd(study, folder.database) as crowd:
        medium = options.medium or max(MEDIA, key=crowd.answers)
        contenders = crowd.contenders(medium, options.top_rated)
    scene = options.scene or (study.scene and _scene_to_copy(study.scene, folder))
    if output.suffix.lower() != ".blend" or output.is_dir():
        raise SceneProofError(f"the output {output} should be a file that ends in .blend")
    if output.exists():
        originals = scene, study.scene and folder.find_scene(study.scene), folder.scene_copy
        if any(path and path.exists() and output.samefile(path) for path in originals):
            raise SceneProofError(f"the output {output} would overwrite the scene; name a copy")
        is_ours = folder.applied.exists() and _digest(output) in folder.applied.read_bytes()
        if not (is_ours or options.overwrite):
            raise SceneProofError(
                f"{output} exists, and is not as this study wrote it; "
                "name another --output, or add --overwrite"
            )
    job = ApplyJob(
        (Source(scene or folder.path),),
        allow_scripts=options.allow_scripts,
        fail_on=study.scene.fail_on if study.scene else Severity.ERROR,
        study=study,
        contenders=tuple(contenders),
        output=output.absolute(),
        has_scene=bool(scene),
        scene_copy=folder.scene_copy.absolute(),
    )
    verdict = result_of(job, Applied)
    with contextlib.suppress(PermissionError), folder.applied.open("ab") as digests:
        digests.write(_digest(output) + b"\n")
    if verdict.fault:
        say(f"The recommendation is broken, so the next best takes its place. {verdict.fault}")
    for name, value in verdict.values.items():
        say(f"  {name} = {value:g}")
    say(f"Wrote {output}, from {medium}: {crowd.describe(medium, contenders[verdict.place])}.")
    if crowd.is_estimate(medium, contenders[verdict.place]):
        say("For the top-rated candidate, add --top-rated.")


def _scene_to_copy(scene: TunedScene, folder: StudyFolder) -> Path:
    if original := folder.find_scene(scene):
        news = " It was saved after the study was made, and those edits are kept."
        say(f"The scene is {original}.{news * _is_edited(original, folder)}")
        return original
    if not folder.scene_copy.is_file():
        raise SceneProofError(
            f"{scene.path} and the study's copy of the scene are gone; name it with --scene"
        )
    say(f"{scene.path} is gone, so the study's older copy is used. Name the present file with --scene.")
    return folder.scene_copy


def _is_edited(original: Path, folder: StudyFolder) -> bool:
    copy = folder.scene_copy
    return original.exists() and copy.exists() and original.stat().st_mtime > copy.stat().st_mtime


def _digest(path: Path) -> bytes:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest().encode()


def _of_scene(study: Study, folder: StudyFolder, options: Namespace) -> Study:
    ranges = tuple(map(_range, options.parameters))
    folder.scene_copy.parent.mkdir()
    job = ReadStudyJob(
        (Source(options.scene),),
        allow_scripts=options.allow_scripts,
        ranges=ranges,
        locks=tuple(options.locks),
        copy_folder=folder.scene_copy.parent.absolute(),
    )
    read = result_of(job, SceneRead)
    scene = TunedScene(options.scene.absolute(), read.scene, Severity(options.fail_on))
    # There is no such path between two of Windows' drives.
    with contextlib.suppress(ValueError):
        way = os.path.relpath(real_path(scene.path.parent) / scene.path.name, real_path(folder.path))
        scene = replace(scene, relative_path=Path(way))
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
