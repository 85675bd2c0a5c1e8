"""Puts an export that has passed in place, so that it and all its neighbours are whole at every moment.

Only the output itself is ever replaced, by one rename. A companion takes a name that is free, or shares a
file with the same content. A record in the folder says which files the gate wrote, and so may remove,
and which of them a delivery in another folder uses.
"""

import contextlib
import glob
import hashlib
import itertools
import json
import os
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from ...capture.files.blender_paths import relative_path
from ...capture.files.relinking import can_name_files, names, relinked, udim_pattern
from ...capture.written.same_export import is_same_export, keep_old_buffer
from ...core.errors import SceneProofError
from ...core.io.project import real_path
from ...core.io.safe_writes import exclusive, rename, write_atomically
from ...core.io.text_formats import statements
from .export_draft import Draft

RECORD = ".sceneproof-delivered.json"
MAX_SEARCHED_BYTES = 256 * 2**20
"""Of the models in neighbouring folders. Where there is more, an old texture stays."""
_BORROWED = "borrowed"
"""In a record, in place of the digest of a file that this output did not write."""


class Delivered(NamedTuple):
    is_new: bool
    """False if the output held all this already, and was not touched."""
    notes: list[str]


def deliver(draft: Draft, sources: Collection[Path]) -> Delivered:
    """`sources` are the files that the scene reads."""
    if real_path(draft.output) in sources:
        raise SceneProofError(f"the export would overwrite {draft.output}, which the scene uses")
    try:
        _record_borrowing(real_path(draft.output), sources)
        with exclusive(draft.output.with_name(RECORD)):
            keep_old_buffer(draft.output, draft.path)
            delivery = _Delivery(draft, sources)
            renamed = delivery.commit(keeps_names=True)
            # Each round frees names that the one before held: a texture's, then its MTL's.
            # Should one fail, the new delivery is whole already.
            with contextlib.suppress(OSError):
                for _ in range(2 * delivery.is_new):
                    renamed = renamed and delivery.commit()
    except OSError as error:
        raise SceneProofError(f"{draft.output} cannot be written: {error.strerror}") from error
    reasons = {usual: f"The old {usual} is locked" for usual in delivery.locked}
    notes = [
        f"{reasons.get(usual, f'Another file is named {usual}')}, so this export's is {name}."
        for usual, name in renamed.items()
    ]
    return Delivered(delivery.is_new, notes)


def _record_borrowing(output: Path, sources: Collection[Path]) -> None:
    """An export may name a texture where another delivery put it, however far away that is."""
    for folder in {folder for source in sources for folder in source.parents} - {output.parent}:
        # Where we may not write, we cannot remove either.
        with contextlib.suppress(PermissionError):
            if (path := folder / RECORD).is_file():
                with exclusive(path):
                    record, used = _read_record(path), (s for s in sources if s.is_relative_to(folder))
                    borrowed = {udim_pattern(relative_path(source, folder)): _BORROWED for source in used}
                    write_atomically(path, _encoded(record | {relative_path(output, folder): borrowed}))


class _Delivery:
    def __init__(self, draft: Draft, sources: Collection[Path]) -> None:
        self._draft, self._sources, self._folder = draft, sources, draft.output.parent
        self._drafted = [path for path in draft.folder.rglob("*") if path.is_file() and path != draft.path]
        self._spare = draft.folder / ".spare"
        self._record = _read_record(self._folder / RECORD)
        self.locked: set[str] = set()
        self.is_new = False
        self._own = self._record.setdefault(draft.output.name, {})
        # Whoever exported it, these are part of the file that is to be replaced.
        for path in map(draft.output.with_suffix, (".bin", ".mtl")):
            if path.is_file() and names(draft.output, path):
                self._own[path.name] = _digest(path.read_bytes())

    def commit(self, keeps_names: bool = False) -> dict[str, str]:
        """Returns the names of the companions that could not have their usual ones.

        With `keeps_names`, one that is there already stays where it is, so that its output need not change.
        """
        self._keeps_names = keeps_names
        self._placed: dict[Path, Path] = {}
        self._renamed: dict[str, str] = {}
        kept: Collection[Path] = ()
        try:
            content = self._relinked(self._draft.path)
            for path in self._drafted:
                if path not in self._placed and self._place(path).name != path.name:
                    raise SceneProofError(f"another file is named {path.name}. Choose another folder.")
            self._refuse_namesake_mtl()
            self._replace_output(content)
            kept = self._placed.values()
        finally:
            self._remove_unused(kept)
        return self._renamed

    def _replace_output(self, content: bytes) -> None:
        """An engine imports a file again whenever its time changes."""
        (new := self._draft.folder / f".new{self._draft.output.suffix}").write_bytes(content)
        is_same = is_same_export(self._draft.output, new)
        # It would pass for a neighbour that uses the textures.
        new.unlink()
        if not is_same:
            self._write(self._draft.output, content)
            self.is_new = True

    def _refuse_namesake_mtl(self) -> None:
        """Blender also reads the MTL that is named like an OBJ, and version 5 prefers its materials."""
        output, namesake = self._draft.output, self._draft.output.with_suffix(".mtl")
        if not (own := self._renamed.get(namesake.name)) or not namesake.is_file():
            return
        stays = namesake.name not in self._own or any(
            names(p, namesake) for p in self._folder.iterdir() if p != output
        )
        if stays and set(statements(namesake, "newmtl")) & set(statements(self._folder / own, "newmtl")):
            raise SceneProofError(
                f"{namesake} belongs to another file, and its materials would be read in place of this "
                "export's. Rename or move that file, or choose another output."
            )

    def _relinked(self, file: Path) -> bytes:
        home = (self._draft.destination(file) or file).parent

        def relink(name: str) -> str:
            path = Path(os.path.normpath(file.parent / name))
            if self._draft.destination(path):
                path = self._place(path)
            elif file.parent == home:
                return name
            if Path(name).is_absolute():
                return path.as_posix()
            return "./" * name.startswith("./") + Path(os.path.relpath(path, home)).as_posix()

        return relinked(file, relink, self._spare)

    def _place(self, path: Path) -> Path:
        """`path` may stand for a set of UDIM tiles, which are renamed together."""
        if path in self._placed:
            return self._placed[path]
        usual, stem = self._draft.destination(path) or path, self._draft.output.stem
        tiles = path.parent.glob(glob.escape(path.name).replace("<UDIM>", "[0-9]" * 4))
        contents = {tile: self._relinked(tile) for tile in tiles}
        had = [f"{stem}_"] * (self._keeps_names and self._has(usual.with_name(f"{stem}_{usual.name}")))
        prefixes = itertools.chain((*had, "", f"{stem}_"), (f"{stem}{n}_" for n in itertools.count(2)))
        for prefix in prefixes:
            targets = {t: usual.with_name(prefix + (self._draft.destination(t) or t).name) for t in contents}
            if all(self._can_hold(targets[tile], content) for tile, content in contents.items()):
                break
        for tile, target in targets.items():
            self._add(target, contents[tile])
        self._placed |= targets | {path: usual.with_name(prefix + usual.name)}
        if prefix:
            self._renamed[usual.name] = prefix + usual.name
        return self._placed[path]

    def _has(self, path: Path) -> bool:
        return path.relative_to(self._folder).as_posix() in (*self._own, *map(udim_pattern, self._own))

    def _can_hold(self, target: Path, content: bytes) -> bool:
        """Names that differ in letter case clash, as the folder may be copied to a disk where they do."""
        found = [self._folder]
        for part in target.relative_to(self._folder).parts:
            inside = (path for folder in found if folder.is_dir() for path in folder.iterdir())
            found = [path for path in inside if path.name.casefold() == part.casefold()]
        return all(p.name == target.name and p.is_file() and p.read_bytes() == content for p in found)

    def _add(self, target: Path, content: bytes) -> None:
        name, digest = target.relative_to(self._folder).as_posix(), _digest(content)
        if not target.exists():
            # Recorded first, so that the next delivery can tidy up after one that is killed.
            self._own[name] = digest
            self._write_record()
            self._write(target, content)
            self.is_new = True
        elif any(files.get(name) == digest for files in self._record.values()):
            self._own[name] = digest

    def _remove_unused(self, kept: Collection[Path]) -> None:
        # An MTL goes before the textures that it names.
        for name in sorted(self._own, key=lambda name: not name.endswith(".mtl")):
            path = self._folder / name
            if path in kept or real_path(path) in self._sources or self._is_borrowed(name):
                continue
            try:
                if not path.is_file() or _digest(path.read_bytes()) != self._own[name]:
                    del self._own[name]
                elif not _may_be_named(path, self._folder):
                    path.unlink()
                    del self._own[name]
            except OSError:
                self.locked.add(path.name)
        with contextlib.suppress(OSError):
            self._write_record()

    def _is_borrowed(self, name: str) -> bool:
        users = (user for user, files in self._record.items() if files.get(udim_pattern(name)) == _BORROWED)
        return any((self._folder / user).exists() for user in users)

    def _write_record(self) -> None:
        if record := {output: files for output, files in self._record.items() if files}:
            if record != _read_record(self._folder / RECORD):
                self._write(self._folder / RECORD, _encoded(record))
        else:
            (self._folder / RECORD).unlink(missing_ok=True)

    def _write(self, path: Path, content: bytes) -> None:
        """By way of the draft's folder, so that a kill leaves nothing outside it."""
        with self._spare.open("wb") as stream:
            stream.write(content)
            stream.flush()
            os.fsync(stream.fileno())
        path.parent.mkdir(parents=True, exist_ok=True)
        rename(self._spare, path)


def _may_be_named(path: Path, home: Path) -> bool:
    """An export's own companions lie at or below its folder. Anyone's export nearby may use a texture."""
    models = {model for folder in path.parents for model in folder.glob("*")}
    if path.suffix not in (".bin", ".mtl"):
        nearby = {*filter(can_name_files, (*home.glob("*/*"), *home.parent.glob("*/*")))} - models
        if sum(model.stat().st_size for model in nearby) > MAX_SEARCHED_BYTES:
            return True
        models |= nearby
    return any(names(model, path) for model in models)


def _encoded(record: dict[str, dict[str, str]]) -> bytes:
    return f"{json.dumps(record, indent=1, sort_keys=True)}\n".encode()


def _read_record(path: Path) -> dict[str, dict[str, str]]:
    """For each output, its companions and their digests. Without a record nothing is removed."""
    try:
        return {
            output: {
                name: digest
                for name, digest in files.items()
                if real_path(path.parent / name).is_relative_to(real_path(path.parent))
            }
            for output, files in json.loads(path.read_bytes()).items()
        }
    except (FileNotFoundError, ValueError, AttributeError):
        return {}


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
