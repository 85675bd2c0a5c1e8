"""Validates what is about to be exported, while Blender waits."""

from collections.abc import Collection

from bpy.types import Context, Object

from ...capture.rna import dynamic
from ...core.errors import SceneProofError
from ...core.findings import FileReport, FileStatus, Finding, Report, Severity
from ...core.lazy_dataclass import dataclass
from ...core.same_fault import one_for_each_fault
from ...core.wording import count
from ...pipeline.verb_jobs import ValidateJob
from .. import choices, runner, staleness, validation_jobs
from ..store import explain, state

MAX_NAMED = 3


@dataclass(frozen=True)
class Objections:
    errors: tuple[Finding, ...] = ()
    failure: str = ""
    """Why validation has no verdict."""

    def __bool__(self) -> bool:
        return bool(self.errors or self.failure)

    def to(self, objects: Collection[Object]) -> "Objections":
        """An error of the whole scene concerns every export."""
        names = {None, *choices.names_of(list(objects))}
        errors = (error for error in self.errors if names & {error.object, *error.related})
        return Objections(tuple(errors), self.failure)

    @property
    def reason(self) -> str:
        return f"Validation {self.failure or 'found ' + count(len(self.errors), 'error')}"

    @property
    def details(self) -> list[str]:
        lines = [f"{error.object or 'The scene'}: {error.message}" for error in self.errors[:MAX_NAMED]]
        return [*lines, "See the SceneProof tab in the 3D view."] if lines else []


def objections(context: Context, objects: Collection[Object], merge: bool = False) -> Objections:
    """The findings go to the sidebar. With `merge`, those on other objects stay there."""
    try:
        report = _validated(context, objects, merge)
    except Exception as error:
        return Objections(failure=f"could not run: {explain(error)}")
    if report.status is FileStatus.ERROR:
        return Objections(failure="could not run every check")
    findings = one_for_each_fault(Report((report,))).findings
    return Objections(tuple(finding for finding in findings if finding.severity is Severity.ERROR))


def _validated(context: Context, objects: Collection[Object], merge: bool) -> FileReport:
    everything = set(context.scene.objects)
    if not everything.issuperset(objects):
        raise SceneProofError("what is exported is not in the open scene")
    names = None if everything == set(objects) else choices.names_of(list(objects))
    reports: list[FileReport] = []
    runner.wait()
    job = ValidateJob(objects=names, excuse_known=False)
    validation_jobs.validate(context, job, merge=merge, then=reports.append)
    runner.wait()
    # An exporter touches objects, which would look like edits to those that were not read yet.
    while not staleness.settle(dynamic(context.view_layer)):
        pass
    if not reports:
        raise SceneProofError(state.message)
    return reports[0]
