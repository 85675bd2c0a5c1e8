"""Approves and validates capture folders, in this process and without Blender."""

import time
import traceback
from collections.abc import Callable, Generator
from dataclasses import replace
from pathlib import Path

from ...core.baseline.baseline_folder import Baseline, default_folder
from ...core.baseline.history import Approval
from ...core.baseline.known_findings import KnownFinding
from ...core.baseline.manifest import ApprovedScene, Manifest
from ...core.baseline.revision import Revision
from ...core.baseline.versions import baseline_for
from ...core.errors import SceneProofError, describe
from ...core.findings import FileReport, FileStatus, Finding, Report, Severity
from ...core.frames.capture_reader import CaptureFolder
from ...core.frames.captured_objects import CapturedLayout, Tracer
from ...core.geometry.arrays import spread_over
from ...core.io.project import real_path
from ...core.verdict import unless_unchecked
from ...core.wording import count, listed
from ...detectors.registry import all_checks
from ..approval.approve_frames import FramesApproval
from ..checking.check_runner import CheckRunner
from ..checking.frame_shadows import FrameShadows
from ..checking.reference import BaselineReference
from ..checking.rules import rules_for
from ..checking.stage import run_stages
from ..process.job import CheckJob, Event, Progress
from ..process.supervisor import in_report_order, limit_passed
from ..stages.captured_frames_stage import compare_frames
from ..verb_jobs import ApproveJob, ValidateJob

_SCENE = "Captured frames"
MAX_APPROVED_PIXELS = 10**8


def run_frames(
    job: ApproveJob | ValidateJob, folder: Path, on_event: Callable[[Event], None] = lambda event: None
) -> Report:
    """A source of the job only says whose baseline to use."""
    findings, report, began = [], FileReport(str(folder), FileStatus.ERROR), time.monotonic()
    events = _approve(job, folder) if isinstance(job, ApproveJob) else _validate(job, folder)
    try:
        for event in events:
            on_event(event)
            if isinstance(event, Progress):
                if reason := limit_passed(job, event, time.monotonic() - began, _memory_bytes):
                    raise SceneProofError(reason)
            elif isinstance(event, Finding):
                findings.append(event)
            elif isinstance(event, FileReport):
                report = event
    except SceneProofError as error:
        report = replace(report, error=str(error))
    except Exception as error:
        traceback.print_exc()
        report = replace(report, error=f"SceneProof failed with {describe(error)}")
    finally:
        events.close()
    return Report((replace(report, findings=in_report_order(findings)),))


def _memory_bytes() -> int:
    import psutil

    return int(psutil.Process().memory_info().rss)


def _runner_for(job: CheckJob, folder: Path) -> CheckRunner:
    rules = rules_for(job, folder.absolute() / "capture.json", compare_frames.evidence)
    if not rules.checks:
        ids = [check.id for check in all_checks() if check.takes(compare_frames.evidence)]
        raise SceneProofError(f"frames are judged by {listed(ids, len(ids))} alone")
    # An artist may add or move an object on purpose. A build that does has to be approved.
    checks = (
        replace(check, severity=Severity.ERROR)
        if check.takes(CapturedLayout) and not check.is_severity_stated
        else check
        for check in rules.checks
    )
    return CheckRunner(job, replace(rules, checks=tuple(checks)))


def _approve(job: ApproveJob, folder: Path) -> Generator[Event, None, None]:
    if job.sources:
        raise SceneProofError(
            "frames get a baseline of their own: name no FILE, and choose it with --baseline"
        )
    capture, runner = CaptureFolder(folder), _runner_for(job, folder)
    baseline, shadows, frames = Baseline(job.baseline or _beside(folder)), FrameShadows(runner), []
    tracer = Tracer(capture.capture)
    with_depth = [index for index, frame in enumerate(capture.capture.frames) if frame.depth]
    first = capture.frame(with_depth[0]).shot if with_depth else None
    room = max(MAX_APPROVED_PIXELS // first.depth.size, 24) if first else 0
    kept = {with_depth[index] for index in spread_over(len(with_depth), room)}
    for index in range(len(capture)):
        yield Progress(f"Reading {capture.capture.label(index)}", index, len(capture))
        shadows.add(frame := capture.frame(index))
        tracer.add(index, frame)
        if index in kept:
            frames.append(frame)
    with baseline.updating(Approval(file=real_path(folder), message=job.message)) as update:
        manifest = baseline.read(despite_conflict=not job.objects) if baseline.has_manifest else Manifest()
        if manifest.scenes.keys() - {_SCENE}:
            raise SceneProofError(
                f"the baseline {baseline.folder} is a scene's. Give frames another with --baseline"
            )
        before = manifest.scenes.get(_SCENE, ApprovedScene({}))
        approval, scene = FramesApproval(capture, tracer.traces(), frames, runner), before
        if runner.checks(Revision | CapturedLayout) and frames:
            scene = yield from approval.scene(before, baseline, update, job.learn)
        if runner.checks(Revision) and not approval.approved and not job.objects:
            scene = before
        if scene is before and not shadows.seen:
            raise SceneProofError("no object shows in three frames or more, so there is nothing to approve")
        known = {*map(KnownFinding.of, shadows.findings()), *filter(shadows.leaves_out, before.known)}
        update.commit(Manifest({_SCENE: replace(scene, known=tuple(sorted(known)))}))
    share = count(len(frames), "frame") + (
        f" of {len(with_depth):,}" if len(with_depth) > len(frames) else ""
    )
    runner.notes.insert(
        0, f"Approved {count(len(approval.approved), 'object')} from {share} into {baseline.folder}."
    )
    yield runner.approval_report(folder)


def _validate(job: ValidateJob, folder: Path) -> Generator[Event, None, None]:
    capture, runner = CaptureFolder(folder), _runner_for(job, folder)
    baseline = Baseline(
        job.baseline or (baseline_for(job.sources[0].path) if job.sources else _beside(folder))
    )
    approved = _approved_scene(job, baseline)
    entries = {name: entry for name, entry in approved.objects.items() if entry.look or entry.learned}
    if not approved.objects:
        runner.skip(
            runner.checks(CapturedLayout),
            "the baseline holds no objects" if baseline.exists else "there is no baseline",
        )
    if not entries and runner.checks(Revision):
        reason = "the baseline holds no shapes and colours" if baseline.exists else "there is no baseline"
        runner.notes.append(f"Nothing was compared: {reason}.")
        runner.skip(runner.checks(Revision), reason)
    yield from run_stages([compare_frames], capture, BaselineReference(baseline, approved), runner)
    yield unless_unchecked(runner.report(folder))


def _approved_scene(job: ValidateJob, baseline: Baseline) -> ApprovedScene:
    if not baseline.exists:
        if job.baseline or job.sources or job.require_baseline:
            raise SceneProofError(f"there is no baseline in {baseline.folder}")
        return ApprovedScene({})
    baseline.verify(manifest := baseline.read())
    if job.scene is None and len(manifest.scenes) < 2:
        return next(iter(manifest.scenes.values()), ApprovedScene({}))
    if job.scene not in manifest.scenes:
        raise SceneProofError(
            f"the baseline holds {listed(list(manifest.scenes), 8)}. Choose one with --scene"
        )
    return manifest.scenes[job.scene]


def _beside(folder: Path) -> Path:
    return default_folder(folder if folder.name not in ("", "..") else real_path(folder))
