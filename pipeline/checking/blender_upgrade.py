"""Tells an author's change from Blender's own: versions import, evaluate and shade differently."""

from dataclasses import replace

import bpy

from ...capture.compat import VERSION
from ...capture.files.dependencies import dependencies
from ...capture.files.outside_files import outside_files_to_store
from ...core.baseline.layout import Comparison
from ...core.baseline.manifest import ApprovedScene, Provenance
from ...core.baseline.pages import as_json
from ...core.findings import Finding, Severity, excused
from ...core.io.digest import digest
from ...core.io.stamps import portable_stamp
from ..process.opened_file import OpenedFile
from .check_runner import CheckRunner

MIN_VISIBLE_SHARE = 0.003
"""Of an object's diagonal: about three pixels, where it fills a screen."""


def provenance_of(opened: OpenedFile) -> Provenance:
    """Ask before the renderer changes what the scene refers to."""
    return Provenance(VERSION, _files_of(opened), outside_files_to_store(opened.path), name=opened.path.name)


def _files_of(opened: OpenedFile) -> str:
    file = opened.path.absolute()
    if opened.source.snapshot or (others := dependencies(file)) is None:
        return ""
    stamp = portable_stamp(file, (path for path in others if not path.is_relative_to(opened.scratch)))
    return stamp and digest(stamp, opened.job.allow_scripts)


def with_provenance(
    approved: ApprovedScene, before: ApprovedScene, now: Provenance, is_whole: bool
) -> ApprovedScene:
    kept = replace(approved, provenance=before.provenance)
    # Each save writes other bytes, and approving an unchanged scene must rewrite nothing.
    if kept.without_caches() == before.without_caches():
        return kept
    if is_whole:
        return replace(approved, provenance=now)
    if now.files and now.files == before.provenance.files:
        return kept
    return replace(approved, provenance=Provenance.mixed([before.provenance, now]))


def sealed(approved: ApprovedScene) -> ApprovedScene:
    """For an approval that left nothing out. Only what moves takes longer to read than its file to hash."""
    moves = approved.provenance.files and bpy.data.actions
    return (
        replace(approved, provenance=replace(approved.provenance, seal=_seal(approved)))
        if moves
        else approved
    )


def is_approved_file(opened: OpenedFile, approved: ApprovedScene) -> bool:
    """Whether the files are the approved ones, and nothing was merged into what was recorded of them."""
    was = approved.provenance
    if not was.seal or was.blender != VERSION or opened.job.allow_scripts:
        return False
    return _files_of(opened) == was.files and was.seal == _seal(approved)


def _seal(approved: ApprovedScene) -> str:
    records = as_json(approved.without_caches().records, default=vars).encode(errors="backslashreplace")
    poses = sorted((name, entry.poses) for name, entry in approved.objects.items())
    return digest(approved.provenance.files, approved.frame, records, poses)


def allow_for_another_blender(opened: OpenedFile, approved: Provenance, runner: CheckRunner) -> None:
    if approved.blender in ("", VERSION):
        return
    versions = f"It was approved with Blender {approved.blender}, and this is {VERSION}"
    if not approved.files or provenance_of(opened).files != approved.files:
        runner.notes.append(f"{versions}, which may show some objects differently.")
        return

    def blame_blender(finding: Finding) -> Finding:
        if finding.severity is Severity.INFO:
            return finding
        cause = f"only Blender changed, from {approved.blender} to {VERSION}: the files are the approved ones"
        fix = f"Adapt it, or stay with Blender {approved.blender}. If the new look is fine, approve again."
        finding = replace(finding, cause=cause, fix=fix)
        is_slight = finding.measures.get("share_of_size", 1) < MIN_VISIBLE_SHARE
        return excused(finding, "Only Blender changed, too little to see.") if is_slight else finding

    runner.notes.append(f"{versions}. The files are the approved ones, so any difference is Blender's own.")
    runner.exit.amend(Comparison, blame_blender)
