"""In the worker: the job's scene, opened for an edit that is saved as a copy."""

import contextlib
import hashlib
from collections.abc import Iterator
from pathlib import Path

import bpy

from ...capture.files.loading import show_scene
from ...capture.files.saved_copies import edited_copy
from ...capture.rna import dynamic
from ...core.errors import SceneProofError
from ...core.io.digest import digest
from ...core.io.project import real_path
from ...core.io.safe_writes import cache_folder, write_atomically
from .job import Job, Source

_MIN_SHARED = 0.75


@contextlib.contextmanager
def edited_scene(job: Job, source: Source, scratch: Path, output: Path) -> Iterator[bpy.types.Scene]:
    with edited_copy(source.snapshot or source.path, output, scratch, job.allow_scripts):
        window = dynamic(bpy.context).window
        scene, view_layer = window.scene, window.view_layer
        yield show_scene(job.scene) if job.scene else scene
        window.scene, window.view_layer = scene, view_layer
    with contextlib.suppress(OSError):
        _receipt(output).parent.mkdir(parents=True, exist_ok=True)
        write_atomically(_receipt(output), _content_digest(output))


def check_replaceable(output: Path | None, overwrite: bool) -> None:
    """Only an earlier copy is replaced unasked. The source must be open."""
    if overwrite or not (output and output.is_file() and output.stat().st_size):
        return
    if _receipt(output).is_file():
        is_ours = _receipt(output).read_bytes() == _content_digest(output)
    else:
        is_ours = _holds_this_scene(output)
    if not is_ours:
        advice = "name another --output, or add --overwrite"
        raise SceneProofError(f"the output {output} would overwrite a file that holds other work; {advice}")


def _holds_this_scene(path: Path) -> bool:
    """A copy that another machine wrote has no receipt here. It has the source's objects, bar a few."""
    names = {obj.name for obj in bpy.data.objects if not obj.library}
    try:
        with dynamic(bpy.data).temp_data() as data, data.libraries.load(str(path)) as (stored, _):
            return len(names & set(stored.objects)) > _MIN_SHARED * len(names)
    except OSError:
        return False


def _receipt(output: Path) -> Path:
    return cache_folder() / "outputs" / digest(str(real_path(output)))


def _content_digest(path: Path) -> bytes:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").digest()
