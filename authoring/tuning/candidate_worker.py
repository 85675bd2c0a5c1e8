"""Keeps a child Blender making and checking a study's candidates, ahead of the raters."""

import json
import shutil
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from ...core.errors import SceneProofError
from ...core.findings import FileReport
from ...core.io.records import to_plain
from ...core.io.safe_writes import write_atomically
from ...pipeline.process.job import Progress
from ...pipeline.process.supervisor import Run
from .crowd import Crowd
from .study import Display
from .tuning_requests import BEST, ORDER_FILE, CandidateOrder, CandidatesJob, CandidateVerdict, ReadyForOrders

MIN_PATIENCE_SECONDS = 120
_FRAME_SECONDS = 30


class CandidateWorker:
    """Poll it; it never blocks. Always close it."""

    def __init__(self, crowd: Crowd, job: CandidatesJob) -> None:
        self._crowd, self._inbox = crowd, Path(tempfile.mkdtemp(prefix="sceneproof-"))
        self._job = replace(job, parameters=crowd.study.parameters, inbox=self._inbox)
        self._patience = float(MIN_PATIENCE_SECONDS)
        self.urgent: dict[str, float] | None = None
        """Values to check before any candidate. The verdict comes under BEST."""
        self.step = ""
        """What it is doing, before it is ready."""
        self._order: CandidateOrder | None = None
        self._is_open, self._since = False, time.monotonic()
        self._run = Run(self._job)

    @property
    def display(self) -> Display | None:
        """None until it is measured."""
        return self._job.display

    def close(self) -> None:
        self._run.close()
        shutil.rmtree(self._inbox, ignore_errors=True)

    def poll(self) -> list[CandidateVerdict]:
        verdicts = []
        for event in self._run.poll():
            if isinstance(event, FileReport):
                if self._order is None:
                    raise SceneProofError(f"candidates cannot be made: {event.error}")
                verdicts.append(self._give_up(self._order, f"It could not be made: {event.error}"))
            elif isinstance(event, Progress):
                self.step = event.step
            elif isinstance(event, ReadyForOrders | CandidateVerdict):
                self._patience = max(self._patience, 10 * (time.monotonic() - self._since))
                self._is_open, self._order, self.step = True, None, ""
                if isinstance(event, CandidateVerdict):
                    verdicts.append(event)
                else:
                    self._job = replace(self._job, display=event.display)
                    # A film takes as long as its frames.
                    self._patience = max(self._patience, _FRAME_SECONDS * len(event.display.frames))
        if self._order and time.monotonic() - self._since > self._patience:
            verdicts.append(self._give_up(self._order, f"It took Blender over {self._patience:.0f} s."))
        for verdict in verdicts:
            if verdict.candidate:
                self._crowd.set_fault(verdict.candidate, verdict.fault)
        if self._is_open and self._order is None:
            self._order_next()
        return verdicts

    def _give_up(self, order: CandidateOrder, fault: str) -> CandidateVerdict:
        """Values that crash or hang Blender are broken too."""
        self._run.close()
        (self._inbox / ORDER_FILE).unlink(missing_ok=True)
        self._order, self._is_open, self._since = None, False, time.monotonic()
        self._run = Run(self._job)
        return CandidateVerdict(order.candidate, fault)

    def _order_next(self) -> None:
        if self.urgent:
            self._order, self.urgent = CandidateOrder(BEST, self.urgent), None
        elif candidate := self._crowd.unchecked():
            self._order = CandidateOrder(candidate, self._crowd.values(candidate))
        else:
            return
        self._since = time.monotonic()
        write_atomically(self._inbox / ORDER_FILE, json.dumps(to_plain(self._order)).encode())
