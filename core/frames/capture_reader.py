"""Opens a capture folder, and gives its frames as shots with Blender's conventions."""

import contextlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath, PureWindowsPath

import numpy as np

from ..errors import SceneProofError
from ..geometry.arrays import Array, Bools, Floats, Ints
from ..io.project import real_path
from ..lazy_dataclass import dataclass
from ..views.shots import Shot
from ..wording import percent
from . import capture_manifest, image_files
from .capture_manifest import MANIFEST

MAX_WITHOUT_DEPTH = 0.25
"""Of the pixels that have an ID. Silhouettes and glass disagree a little."""


@dataclass(frozen=True, eq=False)
class Frame:
    name: str
    shot: Shot | None
    """None where there is only a shadow."""
    shadow: Floats | None
    matrices: dict[str, Floats]
    """Of the objects whose place the folder states."""
    hidden: frozenset[str] = frozenset()


class CaptureFolder:
    """Every error names the file and the cause. Frames are read one at a time, to spare memory."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        if not folder.is_dir():
            raise SceneProofError("it is not a folder" if folder.exists() else "there is no such folder")
        with self._blaming(MANIFEST):
            path = self._inside(MANIFEST)
            if path.stat().st_size > capture_manifest.MAX_BYTES:
                raise ValueError(f"it is larger than {capture_manifest.MAX_BYTES // 2**20} MB")
            self.capture = capture_manifest.decode(path.read_bytes())
            self.conventions = self.capture.conventions
            self._matrices = {
                obj.name: self.conventions.placement(obj.matrix, f"the matrix of '{obj.name}'")
                for obj in self.capture.objects
                if obj.matrix is not None
            }
        self.names = tuple(obj.name for obj in self.capture.objects)
        # Found now, and not after an hour of judging.
        for frame in self.capture.frames:
            for name in frame.files.values():
                with self._blaming(name):
                    self._inside(name)

    def __len__(self) -> int:
        return len(self.capture.frames)

    def frame(self, index: int) -> Frame:
        listed, label, conventions = self.capture.frames[index], self.capture.label(index), self.conventions
        passes = self._passes(listed.files)
        shadow = None
        if listed.shadow:
            light = np.nan_to_num(image_files.as_values(passes["shadow"]), nan=1)
            shadow = np.clip(light, 0, 1).mean(axis=-1)
        if not listed.depth or listed.view is None or listed.projection is None:
            return Frame(label, None, shadow, {})
        with self._blaming(f"{MANIFEST}, {label}"):
            viewpoint = conventions.viewpoint(listed.view, listed.projection, passes["depth"].shape, label)
            moved = {n: conventions.placement(m, f"the matrix of '{n}'") for n, m in listed.matrices.items()}
        with self._blaming(listed.depth):
            if passes["depth"].dtype == np.uint8:
                raise ValueError("8 bits are too few for depth. Use floats, or 16 bits")
            depth = conventions.planar_depth(
                image_files.as_values(passes["depth"][..., 0]), listed.projection, viewpoint
            )
        viewpoint, ids = conventions.clipped(viewpoint, listed.projection, depth), None
        if listed.ids:
            with self._blaming(listed.ids):
                ids = self._numbered(image_files.as_ids(passes["ids"]), np.isnan(depth), listed.depth)
        lit, color = (
            image_files.as_colors(passes[name]) if name in passes else None for name in ("lit", "color")
        )
        shot = Shot(viewpoint, depth, lit, color, ids, self.names, shadow)
        return Frame(label, shot, shadow, self._matrices | moved, frozenset(listed.hidden))

    def _passes(self, files: dict[str, str]) -> dict[str, Array]:
        passes: dict[str, Array] = {}
        for kind, name in files.items():
            with self._blaming(name):
                image = image_files.read_image(self._inside(name), kind)
                for other, first in passes.items():
                    if image.shape[:2] != first.shape[:2]:
                        raise ValueError(f"it is {_size(image)}, but {files[other]} is {_size(first)}")
            passes[kind] = image if self.conventions.first_row == "top" else image[::-1]
        return passes

    def _numbered(self, ids: Ints, background: Bools, depth_file: str) -> Ints:
        """From the folder's IDs to 1 + the index in `names`."""
        found, places = np.unique(ids, return_inverse=True)
        numbers = {0: 0} | {obj.id: number for number, obj in enumerate(self.capture.objects, 1)}
        for unlisted in (value for value in found.tolist() if value not in numbers):
            raise ValueError(
                f"it holds the ID {unlisted}, which 'objects' in {MANIFEST} does not list. "
                "An ID map must have no anti-aliasing and no colour transform"
            )
        share = float((background & (ids != 0)).sum() / max((ids != 0).sum(), 400))
        if share > MAX_WITHOUT_DEPTH:
            raise ValueError(
                f"{percent(share)} of its objects' pixels have no depth in {depth_file}. "
                "They are not of one frame, or 'depth' is declared wrongly"
            )
        table = np.array([numbers[value] for value in found.tolist()], np.int32)
        return np.where(background, 0, table[places.reshape(ids.shape)])

    def _inside(self, name: str) -> Path:
        """Either kind of slash serves. Links are followed, but not out of the folder."""
        relative = PurePosixPath(name.replace("\\", "/"))
        if relative.is_absolute() or PureWindowsPath(name).drive or ".." in relative.parts or "\0" in name:
            raise ValueError("a file must be named by a path inside the folder")
        path = real_path(self.folder.joinpath(*relative.parts))
        if not path.is_relative_to(real_path(self.folder)):
            raise ValueError("it is a link that leads out of the folder")
        if not path.is_file():
            raise ValueError("it is not a file" if path.exists() else "it is missing")
        return path

    @contextlib.contextmanager
    def _blaming(self, name: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise SceneProofError(f"{name[:200]}: it cannot be read ({error.strerror})") from error
        except (ValueError, RuntimeError) as error:
            raise SceneProofError(f"{name[:200]}: {error}") from error


def _size(image: Array) -> str:
    return f"{image.shape[1]} x {image.shape[0]}"
