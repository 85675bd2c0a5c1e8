"""Hands the shadow-only pictures of a capture folder to the aliasing detector."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from ...core.baseline.known_findings import KnownFinding
from ...core.findings import Finding
from ...core.frames.capture_reader import Frame
from ...core.shadows.shadow_renders import ShadowImage
from .check_runner import CheckRunner


class FrameShadows:
    """The worst staircase on each receiver, however many frames show one."""

    def __init__(self, runner: CheckRunner) -> None:
        self._runner, self._only, self.seen = runner, runner.job.objects, 0
        self._worst: dict[str | None, Finding] = {}
        self._frames: dict[str | None, set[int]] = defaultdict(set)

    def add(self, frame: Frame) -> None:
        if frame.shadow is None or not self._runner.checks(ShadowImage):
            return

        self.seen += 1
        for finding in self._runner.findings(ShadowImage(frame.name, frame.shadow, frame.shot)):
            name = finding.object if frame.shot and finding.object in frame.shot.names else None
            if name and not self._is_chosen(name):
                continue
            self._frames[name].add(self.seen)
            if name not in self._worst or finding.amount > self._worst[name].amount:
                self._worst[name] = replace(finding, object=name)

    def findings(self) -> Iterator[Finding]:
        for name, finding in self._worst.items():
            frames = len(self._frames[name])
            more = f" Such steps are in {frames:,} frames." if frames > 1 else ""
            yield replace(
                finding, message=finding.message + more, measures=finding.measures | {"views": frames}
            )

    def leaves_out(self, known: KnownFinding) -> bool:
        """Whether these frames could not have shown it again."""
        return not self.seen or not all(map(self._is_chosen, known.objects))

    def _is_chosen(self, name: str) -> bool:
        return self._only is None or name in self._only
