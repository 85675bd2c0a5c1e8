"""Keeps an export aside until it has passed, and then puts it in place without a half-written moment."""

import filecmp
import glob
import shutil
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote

from ..core.errors import SceneProofError


def draft_stem(scratch: Path) -> str:
    """Named after the job's folder, so that whoever ends the job can find the drafts."""
    return f".{scratch.name}"


def discard_drafts(output: Path, scratch: Path) -> None:
    for path in output.parent.glob(f"{glob.escape(draft_stem(scratch))}*"):
        shutil.rmtree(path, ignore_errors=True) if path.is_dir() else path.unlink(missing_ok=True)


class Delivery:
    """The draft lies on the output's own disk, where a rename is atomic."""

    def __init__(self, output: Path, scratch: Path, options: Mapping[str, Any]) -> None:
        self._output, self._stem = output, draft_stem(scratch)
        # Paths to textures that stay where they are only come out right in the output's own folder.
        self._is_beside = _leaves_textures_in_place(output.suffix.lower(), options)
        self._folder = output.parent if self._is_beside else output.parent / self._stem
        self.draft = self._folder / f"{self._stem if self._is_beside else output.stem}{output.suffix.lower()}"
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            self.draft.touch()
            self.draft.unlink()
        except OSError as error:
            raise self._failure(error) from error

    def complete(self, sources: Collection[Path]) -> None:
        """`sources` are the files that the scene reads. The main file goes last, after all that it names."""
        pattern = f"{glob.escape(self._stem)}*" if self._is_beside else "**/*"
        companions = [path for path in self._folder.glob(pattern) if path.is_file() and path != self.draft]
        names = {path: str(path.relative_to(self._folder)) for path in companions}
        targets = {
            p: self._output.parent / name.replace(self._stem, self._output.stem) for p, name in names.items()
        }
        try:
            for path, target in targets.items():
                if target.resolve() in sources and target.is_file() and not filecmp.cmp(path, target, False):
                    raise SceneProofError(
                        f"the export would overwrite {target}, which the scene uses. Choose another folder."
                    )
            if self._is_beside and self.draft.suffix in (".obj", ".gltf"):
                # These name their .mtl or .bin, which is about to be renamed.
                name = quote(self._output.stem) if self.draft.suffix == ".gltf" else self._output.stem
                self.draft.write_bytes(self.draft.read_bytes().replace(self._stem.encode(), name.encode()))
            for path, target in targets.items():
                target.parent.mkdir(parents=True, exist_ok=True)
                path.replace(target)
            self.draft.replace(self._output)
        except OSError as error:
            raise self._failure(error) from error

    def _failure(self, error: OSError) -> SceneProofError:
        return SceneProofError(f"{self._output} cannot be written: {error.strerror}")


def _leaves_textures_in_place(suffix: str, options: Mapping[str, Any]) -> bool:
    if suffix in (".fbx", ".obj"):
        return bool(options.get("path_mode") != "COPY")
    if suffix == ".gltf":
        return bool(options.get("export_keep_originals"))
    keeps = options.get("export_textures_mode") == "KEEP" or options.get("export_textures") is False
    return suffix.startswith(".usd") and keeps
