"""In the worker: the job's scene, opened for an edit that is saved as a copy."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import bpy

from ...capture.files.loading import show_scene
from ...capture.files.saved_copies import edited_copy
from .job import Job, Source


@contextlib.contextmanager
def edited_scene(job: Job, source: Source, scratch: Path, output: Path) -> Iterator[Any]:
    with edited_copy(source.snapshot or source.path, output, scratch, job.allow_scripts):
        window = bpy.context.window
        scene, view_layer = window.scene, window.view_layer
        yield show_scene(job.scene) if job.scene else scene
        window.scene, window.view_layer = scene, view_layer
