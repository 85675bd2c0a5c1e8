"""The job of each verb: what it takes, and which function of verbs/ does it."""

import sys
from collections.abc import Iterator
from dataclasses import field
from pathlib import Path
from typing import Any

from ..core.engines.engine_choice import EngineChoice
from ..core.errors import SceneProofError
from ..core.evaluation_results import EvaluationRequest
from ..core.exchange.gltf_addon import GltfAddon
from ..core.exchange.kit_paths import EACH, check_template, output_folders
from ..core.findings import Finding
from ..core.io.launcher import running_blender
from ..core.io.suffixes import EXPORT_SUFFIXES
from ..core.lazy_dataclass import dataclass
from ..core.review.change_ids import CHANGE_ID, file_prefix
from .delivery.export_draft import discard_drafts
from .process.job import BaselineJob, CheckJob, Event, Job, LibraryJob, ProfileJob, RenderJob, Source


@dataclass(frozen=True, kw_only=True)
class ReviewJob(BaselineJob):
    keep_in: Path | None = None
    """Where a validation keeps what it rendered and found, and where accepting its changes looks for that."""


@dataclass(frozen=True, kw_only=True)
class ApproveJob(LibraryJob):
    learn: bool = False
    """Whether it also trains the detectors for views that the baseline does not hold."""
    swept_into: tuple[Path, ...] = ()
    """Baselines with only the entries that a cluster's parts made."""

    def check(self) -> None:
        super().check()
        if self.baseline and len(self.sources) > 1:
            raise SceneProofError(
                "one baseline folder holds one file's approval; name one FILE with --baseline"
            )

    def run(self, source: Source, scratch: Path) -> Iterator[Event]:
        from .verbs.approve import approve

        return approve(self, source, scratch)


@dataclass(frozen=True, kw_only=True)
class AcceptJob(ReviewJob):
    shown: tuple[Finding, ...] = ()
    """Changes of one scene, and what other checks said of the same faults."""
    changes: tuple[str, ...] = ()
    """Ids, in place of `shown`."""
    is_shared_out: bool = False
    """Whether those are of several files, and each takes its own."""
    learn: bool = False

    def check(self) -> None:
        super().check()
        prefixes = {file_prefix(source.path): source.path for source in self.sources}
        for name in self.changes:
            if not CHANGE_ID.fullmatch(name):
                raise SceneProofError(f"'{name}' is not the id of a change. Copy one from a report")
            if self.is_shared_out and not name.startswith(tuple(prefixes)):
                raise SceneProofError(f"the change {name} is of none of these files")

    def run(self, source: Source, scratch: Path) -> Iterator[Event]:
        from .verbs.accept import accept

        return accept(self, source, scratch)


@dataclass(frozen=True, kw_only=True)
class ValidateJob(LibraryJob, ReviewJob):
    require_baseline: bool = False
    excuse_known: bool = True
    """Whether a finding that was already there at approval drops to an info."""
    walkthroughs_only: bool = False
    """Whether the only new views to check are those of `walkthroughs`."""
    swept_elsewhere: tuple[str, ...] = ()
    """The objects that a cluster's other parts sweep."""

    gives_verdict = True

    def run(self, source: Source, scratch: Path) -> Iterator[Event]:
        from .verbs.validate import validate

        return validate(self, source, scratch)


@dataclass(frozen=True, kw_only=True)
class CompareJob(CheckJob):
    reference: Path

    gives_verdict = True

    @property
    def other_files(self) -> tuple[Path, ...]:
        return (self.reference,)

    def run(self, source: Source, scratch: Path) -> Iterator[Event]:
        from .verbs.compare import compare

        return compare(self, source, scratch)


def _own_addons() -> tuple[GltfAddon, ...] | None:
    if "bpy" not in sys.modules:
        return None
    from ..capture.files.gltf_addons import enabled_addons

    # The bpy module never reads the user's preferences by itself.
    return enabled_addons() or (() if running_blender() else None)


@dataclass(frozen=True)
class Export:
    format: str
    """A key of EXPORT_SUFFIXES."""
    options: dict[str, Any] = field(default_factory=dict)
    preset: str | None = None
    collection: str | None = None
    output: Path | None = None
    """Written only if the check passes. With `each`, a template."""
    each: str | None = None
    """One of EACH, to export every prop of a kit alone."""
    addons: tuple[GltfAddon, ...] | None = field(default_factory=_own_addons)
    """None for those of the saved preferences."""
    engine: EngineChoice | None = None
    """The game engine that also loads and draws it."""

    @property
    def suffix(self) -> str:
        return EXPORT_SUFFIXES[self.format][0]


def export_format(named: str | None, output: Path | None) -> str:
    implied = (name for name, ends in EXPORT_SUFFIXES.items() if output and output.suffix.lower() in ends)
    if chosen := named or next(implied, None):
        return chosen
    raise SceneProofError(f"choose the export's --format: {', '.join(EXPORT_SUFFIXES)}")


@dataclass(frozen=True, kw_only=True)
class ExportCheckJob(ReviewJob):
    export: Export

    gives_verdict = checks_an_export = True

    @property
    def other_files(self) -> tuple[Path, ...]:
        return (self.export.output,) if self.export.output else ()

    def check(self) -> None:
        super().check()
        if (name := self.export.format) not in EXPORT_SUFFIXES:
            raise SceneProofError(f"the format is one of {', '.join(EXPORT_SUFFIXES)}, not '{name}'")
        if self.export.each not in (None, *EACH):
            raise SceneProofError(f"each is {' or '.join(map(repr, EACH))}, not {self.export.each!r}")
        if engine := self.export.engine:
            from ..capture.engines.engine_programs import requirements

            engine.check(name)
            requirements(engine)
        if output := self.export.output:
            check_template(output, self.export.each, [source.path for source in self.sources])
            if len(self.sources) > 1 and not self.export.each:
                raise SceneProofError("one output holds one file's export; name one FILE with --output")
            check_output(output, EXPORT_SUFFIXES[name], self.sources[0].path)

    def clean_up(self, scratch: Path) -> None:
        if output := self.export.output:
            for folder in output_folders(output) if self.export.each else [output.parent]:
                discard_drafts(folder / output.name, scratch)

    def run(self, source: Source, scratch: Path) -> Iterator[Event]:
        from .engines.engine_check import for_engine
        from .verbs.export_check import export_check
        from .verbs.export_kit import export_kit

        return (export_kit if self.export.each else export_check)(for_engine(self, source), source, scratch)


def check_output(output: Path, suffixes: tuple[str, ...], source: Path) -> None:
    if output.suffix.lower() not in suffixes or output.is_dir():
        raise SceneProofError(f"the output {output} should be a file that ends in {suffixes[0]}")
    if output.exists() and source.exists() and output.samefile(source):
        raise SceneProofError(f"the output {output} would overwrite the source")


@dataclass(frozen=True, kw_only=True)
class ObjectSweepJob(RenderJob):
    def run(self, source: Source, scratch: Path) -> Iterator[Event]:
        from .verbs.inspect_objects import render_sweeps

        return render_sweeps(self, source, scratch)


@dataclass(frozen=True, kw_only=True)
class PointCloudJob(RenderJob):
    def run(self, source: Source, scratch: Path) -> Iterator[Event]:
        from .verbs.inspect_objects import build_clouds

        return build_clouds(self, source, scratch)


@dataclass(frozen=True, kw_only=True)
class UnseenSurfaceJob(RenderJob):
    def run(self, source: Source, scratch: Path) -> Iterator[Event]:
        from .verbs.inspect_objects import find_unseen

        return find_unseen(self, source, scratch)


@dataclass(frozen=True, kw_only=True)
class SceneSweepJob(RenderJob):
    automatic_views: bool = False
    """Whether to add viewpoints for the surface that the cameras leave unseen."""

    def run(self, source: Source, scratch: Path) -> Iterator[Event]:
        from .verbs.sweep_scene import render_scene_sweep

        return render_scene_sweep(self, source, scratch)


@dataclass(frozen=True, kw_only=True)
class CaptureJob(RenderJob):
    output: Path
    cameras: tuple[str, ...] = ()
    orbit: int = 0
    size: int = 640
    samples: int = 16

    def run(self, source: Source, scratch: Path) -> Iterator[Event]:
        from .verbs.sweep_scene import write_capture

        return write_capture(self, source, scratch)


@dataclass(frozen=True, kw_only=True)
class EvaluateJob(ProfileJob):
    objects: tuple[str, ...] | None = None
    request: EvaluationRequest = field(default_factory=EvaluationRequest)

    def run(self, source: Source, scratch: Path) -> Iterator[Event]:
        from .verbs.evaluate import evaluate

        return evaluate(self, source, scratch)


@dataclass(frozen=True, kw_only=True)
class DependenciesJob(Job):
    def run(self, source: Source, scratch: Path) -> Iterator[Event]:
        from .verbs.list_dependencies import list_dependencies

        return list_dependencies(self, source, scratch)
