"""Runs collection exporters of any format: one validation for all, and then each that has passed."""

import glob
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import bpy
from bpy.types import Collection, Context, LayerCollection

from ...capture.files.blender_paths import blender_path
from ...capture.files.loading import last_line
from ...capture.rna import Dynamic, dynamic
from ...core.lazy_dataclass import dataclass
from ...core.wording import count, listed
from ..store import as_sentence, say
from .objections import objections

_EXPORT = dynamic(bpy.ops).collection.exporter_export
"""Blender's own, taken before the guard stands in for it."""
is_exporting = False
"""Whether the exporter that runs now has been validated."""


@dataclass(frozen=True)
class CollectionExporter:
    collection: Collection
    index: int

    @property
    def settings(self) -> Dynamic:
        """None if its add-on is not enabled."""
        return self.collection.exporters[self.index].export_properties

    @property
    def path(self) -> Path:
        """As Blender works it out."""
        if text := getattr(self.settings, "filepath", ""):
            return blender_path(text)
        suffix = re.search(r"\.\w+", getattr(self.settings, "filter_glob", ""))
        stem = re.sub(r'[<>:"/\\|?*\x00-\x1f]', "_", self.collection.name)
        return blender_path(f"//{stem}{suffix[0] if suffix else ''}")

    def files(self) -> dict[Path, int]:
        """The time of each that is named like its output. An exporter may choose another suffix."""
        found = self.path.parent.glob(f"{glob.escape(self.path.stem)}.*")
        return {
            path: path.stat().st_mtime_ns for path in found if path.stem == self.path.stem and path.is_file()
        }


def exporters_of(collection: Collection) -> list[CollectionExporter]:
    return [CollectionExporter(collection, index) for index in range(len(collection.exporters))]


def exporters_under(branch: LayerCollection) -> Iterator[CollectionExporter]:
    """Those that Export All Collections runs."""
    if not (branch.exclude or branch.collection.library or branch.collection.override_library):
        yield from exporters_of(branch.collection)
        for child in branch.children:
            yield from exporters_under(child)


def export(context: Context, exporters: Sequence[CollectionExporter]) -> tuple[list[str], bool]:
    """Returns the lines that tell what happened, and whether every file was written."""
    found = objections(context, {obj for each in exporters for obj in each.collection.all_objects})
    written, held, failures = [], [], []
    for each in dict.fromkeys(exporters):
        if found.to(list(each.collection.all_objects)):
            held.append(each.path.name)
            continue
        try:
            written.append(_write(context, each).name)
        except RuntimeError as error:
            failures.append(f"The exporter of {each.path.name} failed: {last_line(error, each.path)}")
    lines = [f"Wrote {count(len(written), 'file')}: {listed(written)}" if written else "Nothing was written"]
    if held:
        lines.append(f"{found.reason}, which stopped {listed(held, 6)}")
    lines = [*map(as_sentence, (*lines, *failures))]
    say(" ".join(lines), is_problem=bool(held or failures))
    return [*lines, *(found.details if held else ())], not (held or failures)


def _write(context: Context, exporter: CollectionExporter) -> Path:
    global is_exporting
    before, is_exporting = exporter.files(), True
    try:
        with context.temp_override(collection=exporter.collection):
            outcome = _EXPORT(index=exporter.index)
    finally:
        is_exporting = False
    if "FINISHED" not in outcome:
        raise RuntimeError("it wrote no file")
    changed = [path for path, time in exporter.files().items() if before.get(path) != time]
    others = [path for path in changed if path.suffix not in (".bin", ".mtl")]
    return others[0] if others and exporter.path not in changed else exporter.path
