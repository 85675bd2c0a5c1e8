"""Whether a candidate is broken: the checks find a fault that the scene does not have by itself."""

from collections.abc import Iterator
from dataclasses import replace

from ....core.baseline.known_findings import KnownFinding, KnownFindings
from ....core.findings import Finding, Severity
from ....core.wording import listed
from ....detectors.baseline.scene_changes import find_missing
from ....detectors.registry import id_of
from ....pipeline.checking.check_runner import CheckRunner
from ....pipeline.checking.reference import Reference
from ....pipeline.checking.rules import rules_for
from ....pipeline.checking.stage import evidence_of, run_stages, stages_for
from ....pipeline.process.job import CheckJob
from ....pipeline.process.opened_file import OpenedFile, OpenScene
from ....pipeline.stages.scene_stage import check_scene
from .candidate_glb import is_animated


class CandidateScreen:
    """Make it before any value is changed."""

    def __init__(self, opened: OpenedFile, job: CheckJob) -> None:
        self._opened, self._job, scene = opened, job, opened.blender_scene
        # A candidate is meant to differ from the baseline.
        self._stages = stages_for(OpenScene, Reference)
        rules = rules_for(job, opened.path, evidence_of(self._stages))
        decisive = (check for check in rules.checks if check.severity.rank <= job.fail_on.rank)
        self._rules = replace(rules, checks=tuple(decisive))
        later = ((scene.frame_start + scene.frame_end) // 2, scene.frame_end) if is_animated(scene) else ()
        self._frames = list(dict.fromkeys((scene.frame_current, *later)))
        self._before = []
        for findings, shown, failed in self._look():
            self._before.append((KnownFindings(map(KnownFinding.of, findings), {}, ""), shown, set(failed)))

    def fault(self) -> str:
        """In a sentence; empty if the scene is sound as it is now."""
        looks = self._look()
        try:
            for (findings, shown, failed), (known, shown_before, failed_before) in zip(
                looks, self._before, strict=True
            ):
                if new := next((finding for finding in findings if not known.includes(finding)), None):
                    return f"{new.object or 'The scene'}: {new.message} [{new.check}]"
                if gone := sorted(shown_before - shown):
                    return f"{listed(gone)}: Nothing of it shows any more. [{id_of(find_missing)}]"
                if unchecked := sorted(failed.keys() - failed_before):
                    return f"It could not be checked: {failed[unchecked[0]]} [{unchecked[0]}]"
            return ""
        finally:
            self._opened.go_to_frame(self._frames[0])

    def _look(self) -> Iterator[tuple[list[Finding], set[str], dict[str, str]]]:
        """At each frame: the faults, the objects that show, and the checks that crashed."""
        mildest: Severity = self._job.fail_on
        for frame in self._frames:
            self._opened.go_to_frame(frame)
            runner = CheckRunner(self._job, self._rules, may_illustrate=False)
            scene = self._opened.read(runner.details)
            # Shadows and motion look at the whole animation by themselves.
            stages = self._stages if frame == self._frames[0] else [check_scene]
            events = run_stages(stages, OpenScene(self._opened, scene), Reference(), runner)
            findings = [e for e in events if isinstance(e, Finding) and e.severity.rank <= mildest.rank]
            failed = {r.id: r.reason for r in runner.crashed}
            yield findings, {obj.name for obj in scene.objects}, failed
        self._opened.go_to_frame(self._frames[0])
