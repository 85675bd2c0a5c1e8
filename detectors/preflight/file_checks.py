"""Outside files that are not there, or will not be there on another machine."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace

from ...core.findings import Echo, Finding, Severity
from ...core.preflight.file_use import BAKE, IMAGE, IMAGE_STRIP, LIBRARY, FileUse, FileUses
from ...core.scene.inventory import ImageFacts
from ...core.scene.rendered_scene import Detail
from ...core.wording import count, listed
from ..baseline.shape import find_shape_changes
from ..data.locations import file_name, in_scope, objects_by_name, users
from ..data.used_images import used_images
from ..registry import NotApplicable, check, id_of

_FEW = 3


@check(
    "file.missing",
    reads=Detail.IMAGES,
    severity=Severity.ERROR,
    approvable=False,
    echoes=Echo(id_of(find_shape_changes)),
)
def find_missing_files(files: FileUses) -> Iterator[Finding]:
    """A file that the scene reads is not there.

    That covers fonts, volumes, Alembic, USD and mesh caches, bakes of physics and of Geometry Nodes, IES
    profiles, movies, sounds, the compositor's images, and the frames of a sequence that the frame range
    shows, also in a background set and in the scenes that strips or Render Layers nodes take. A Git LFS
    pointer counts as missing, and so does an empty frame. What is packed, muted, switched off, hidden from
    renders or only a reference is never missing. A path in the wrong letter case is a warning where it still
    opens. Approval never excuses a missing file. Many image strips are one finding.
    """

    def is_lost(use: FileUse) -> bool:
        if use.kind == LIBRARY or not (use.missing or use.whereabouts.differs_in_case):
            return False
        # `texture.missing` tells more, but knows nothing of a sequence's frames.
        facts = _as_texture(use, files)
        is_told = facts and (facts.is_missing or facts.tiles or not use.missing or facts.header is None)
        return not (is_told or (not facts and _has_no_effect(use, files)))

    lost = list(_used(files, is_lost))
    strips = [use for use, _ in lost if use.kind == IMAGE_STRIP and use.missing == use.files]
    if len(strips := [use for use in strips if not use.whereabouts.matches]) > _FEW:
        lost = [(use, names) for use, names in lost if use not in strips]
        yield _lost_footage(strips)
    for use, names in lost:
        name, matches = file_name(use.path), use.whereabouts.matches
        subject = f"The bake of {use.holder}" if use.kind == BAKE else f"The {use.kind} '{name}'"
        message, cause = f"{subject} is missing.", f"nothing is at {use.path}"
        fix = f"Point {use.holder} at {matches[0]}." if len(matches) == 1 else "Put the file back."
        lacking = listed([file.name for file in use.missing])
        if use.is_hollow:
            message, fix = f"{subject} cannot be read.", "Fetch or render it again."
            cause = f"{lacking} is empty, or a Git LFS pointer that was never pulled"
        elif use.is_partial or (use.missing and use.kind == IMAGE and use.missing[0].name != name):
            is_mixed = len({file.suffix for file in use.files}) > 1
            part = "tile" if "<" in use.path else "file" if is_mixed else "frame"
            message = f"{subject} lacks {len(use.missing):,} of {count(len(use.files), part)}."
            is_timed = use.kind == IMAGE and part == "frame"
            cause = f"there is no {lacking}"
            fix = f"Put those files back{', or correct its Start Frame and Offset' * is_timed}."
        elif use.whereabouts.differs_in_case:
            message = message if use.missing else f"{subject} will be missing on Linux."
            cause = f"the path says {use.path}, but in other letter case the file is {matches[0]}"
        elif advice := use.whereabouts.advice_if_bundled(use.path):
            cause, fix = advice
        elif use.kind == BAKE:
            cause = f"its cache in {use.path} was left behind, or deleted"
            fix = "Bring that folder along, or bake again."
        if not names and (reader := use.reader()):
            message += f" It is read by {reader}."
        yield replace(
            users(files.scene, names).finding(message, cause, fix, name),
            severity=Severity.ERROR if use.missing else Severity.WARNING,
            measures={"files": len(use.missing)},
            amount=max(len(use.missing), 1),
        )


def _lost_footage(strips: list[FileUse]) -> Finding:
    """An edit cuts one render into many strips."""
    frames = {file for strip in strips for file in strip.missing}
    return Finding(
        None,
        f"{len(strips):,} image strips are missing, with {count(len(frames), 'frame')}.",
        f"nothing is at {listed(sorted(strip.path for strip in strips))}",
        "Put those files back, or render them again. `sceneproof deps` lists them all.",
        topic="image strips",
        measures={"files": len(frames)},
        amount=len(frames),
    )


@check("file.absolute_path", reads=Detail.IMAGES, severity=Severity.WARNING, on=False)
def find_absolute_files(files: FileUses) -> Iterator[Finding]:
    """A library, a cache or another file has an absolute path, which another machine will not have."""
    path = files.scene.inventory.path
    if files.scene.inventory.imported_from or not (path and path.is_file()):
        raise NotApplicable("only a saved .blend file has relative paths")
    for use, names in _used(files, lambda u: u.is_absolute and not (u.missing or _as_texture(u, files))):
        yield users(files.scene, names).finding(
            f"{use.holder[0].upper()}{use.holder[1:]} has the absolute path {use.path}.",
            "it was opened before the file was first saved, or with Relative Path off",
            "Use File > External Data > Make Paths Relative.",
            file_name(use.path),
        )


def _as_texture(use: FileUse, files: FileUses) -> ImageFacts | None:
    """If the checks for textures see it: they know only what shows at the present frame."""
    seen = (used.facts for used in used_images(files.scene) if use.kind == IMAGE)
    return next((facts for facts in seen if facts.shown_path == use.path), None)


def _has_no_effect(use: FileUse, files: FileUses) -> bool:
    """Its materials were read, and a constant such as a Mix factor of 0 shuts it out for good."""
    scene = files.scene
    if use.kind != IMAGE or all(facts.shown_path != use.path for facts in scene.inventory.images.values()):
        return False
    names = use.users()
    return bool(names) and set(names or ()) <= objects_by_name(scene).keys() and not use.is_keyed()


def _used(files: FileUses, is_at_fault: Callable[[FileUse], bool]) -> Iterator[tuple[FileUse, list[str]]]:
    """One file is one fault, however many data-blocks read it."""
    first: dict[str, FileUse] = {}
    names: dict[str, list[str]] = defaultdict(list)
    for use in filter(is_at_fault, files.uses):
        if (found := use.users()) is not None and (not found or in_scope(files.scene, *found)):
            first.setdefault(use.path, use)
            names[use.path] += found
    return ((use, sorted(names[key])) for key, use in first.items())
