"""The buttons that show and save the evidence itself."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

import bpy

from ..capture.files.blender_paths import blender_path
from ..core.errors import SceneProofError
from ..core.io.safe_writes import write_atomically
from ..core.views.inspection_data import PASS_LABELS, SCENE_PASS_LABELS, label_colors
from ..core.wording import count
from ..reports import ply
from ..ui_state import choices, inspect_jobs
from ..ui_state.store import options, redraw, state
from .base import Button, JobButton

_NO_SWEEP, _NO_CLOUD = "Render a sweep first", "Build a point cloud first"
_PASSES = SCENE_PASS_LABELS | PASS_LABELS


class RenderSweep(JobButton, bpy.types.Operator):
    """Render the selected objects, or the scene, as the checks see them, and open the passes"""

    bl_idname, bl_label = "sceneproof.render_sweep", "Render Sweep"

    @classmethod
    def why_disabled(cls, context: Any) -> str:
        can_sweep = options().swept == "SCENE" or _swept(context)
        return super().why_disabled(context) or ("" if can_sweep else "Select an object with a surface")

    def act(self, context: Any) -> None:
        inspect_jobs.render_sweeps(
            context, None if options().swept == "SCENE" else choices.names_of(_swept(context))
        )


class OpenPass(Button, bpy.types.Operator):
    """Show this pass in the image editor"""

    bl_idname, bl_label = "sceneproof.open_pass", "Open Pass"
    bl_options = {"INTERNAL"}

    name: bpy.props.EnumProperty(  # type: ignore[valid-type]
        name="Pass", description="Pass", items=[(key, *words) for key, words in _PASSES.items()]
    )

    @classmethod
    def description(cls, context: Any, properties: Any) -> str:
        sweep = inspect_jobs.chosen_sweep()
        labels = _PASSES | (sweep.labels if sweep else {})
        return f"{labels[properties.name][1]}.\nOpens in the image editor"

    @classmethod
    def why_disabled(cls, context: Any) -> str:
        return "" if state.sweeps else _NO_SWEEP

    def act(self, context: Any) -> None:
        inspect_jobs.open_pass(context, self.name)


class SavePasses(Button, bpy.types.Operator):
    """Save every pass of every sweep as a PNG file"""

    bl_idname, bl_label = "sceneproof.save_passes", "Save Passes"

    directory: bpy.props.StringProperty(  # type: ignore[valid-type]
        name="Folder", description="Where the pictures go", subtype="DIR_PATH"
    )

    @classmethod
    def why_disabled(cls, context: Any) -> str:
        return "" if state.sweeps else _NO_SWEEP

    def invoke(self, context: Any, event: Any) -> set[str]:
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def act(self, context: Any) -> None:
        if not self.directory:
            raise SceneProofError("choose a folder for the passes")
        folder, written = blender_path(self.directory), 0
        uses: Counter[str] = Counter()
        for sweep in state.sweeps.values():
            stem = bpy.path.clean_name(sweep.object)
            # "Rock.001" and "rock_001" would otherwise share their files.
            uses[stem.casefold()] += 1
            stem += f".{uses[stem.casefold()]}" if uses[stem.casefold()] > 1 else ""
            for name, content in sweep.sheets.items():
                write_file(folder / f"{stem}-{sweep.engine}-{name}.png", content)
                written += 1
        self.report({"INFO"}, f"Saved {count(written, 'picture')} in {folder}")


class BuildCloud(JobButton, bpy.types.Operator):
    """Turn the active object's sweep into the coloured points that the checks compare, and show them"""

    bl_idname, bl_label = "sceneproof.build_cloud", "Build Point Cloud"

    @classmethod
    def why_disabled(cls, context: Any) -> str:
        active = context.view_layer.objects.active
        has_surface = active and choices.can_show(active)
        return super().why_disabled(context) or ("" if has_surface else "Click an object with a surface")

    def act(self, context: Any) -> None:
        inspect_jobs.build_cloud(context, *choices.names_of([context.view_layer.objects.active]))


class ExportCloud(Button, bpy.types.Operator):
    """Save the points as a PLY file, in the colours on show and with the number of each one's segment"""

    bl_idname, bl_label = "sceneproof.export_cloud", "Export PLY"

    filepath: bpy.props.StringProperty(  # type: ignore[valid-type]
        name="File", description="Where the points go", subtype="FILE_PATH"
    )
    filter_glob: bpy.props.StringProperty(default="*.ply", options={"HIDDEN"})  # type: ignore[valid-type]
    check_existing: bpy.props.BoolProperty(default=True, options={"HIDDEN"})  # type: ignore[valid-type]

    @classmethod
    def why_disabled(cls, context: Any) -> str:
        return "" if state.cloud else _NO_CLOUD

    def invoke(self, context: Any, event: Any) -> set[str]:
        assert state.cloud
        self.filepath = f"{bpy.path.clean_name(state.cloud.object)}.ply"
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def check(self, context: Any) -> bool:
        return show_suffix(self, ".ply")

    def act(self, context: Any) -> None:
        cloud = state.cloud
        assert cloud
        if options().cloud_colors == "SEGMENT":
            cloud = replace(cloud, colors=label_colors(cloud.segments))
        path = blender_path(bpy.path.ensure_ext(self.filepath, ".ply"))
        write_file(path, ply.render(cloud))
        self.report({"INFO"}, f"Saved {count(len(cloud.points), 'point')} in {path}")


class ClearCloud(Button, bpy.types.Operator):
    """Remove the point cloud from the viewport"""

    bl_idname, bl_label = "sceneproof.clear_cloud", "Clear Point Cloud"

    @classmethod
    def why_disabled(cls, context: Any) -> str:
        return "" if state.cloud else _NO_CLOUD

    def act(self, context: Any) -> None:
        state.cloud = None
        redraw(viewport=True)


def _swept(context: Any) -> list[Any]:
    return list(filter(choices.can_show, choices.with_dependants(list(context.view_layer.objects.selected))))


def show_suffix(operator: Any, suffix: str) -> bool:
    """For an operator's `check`, so that the file browser warns if the file that will be written exists."""
    before = operator.filepath
    if bpy.path.basename(before):
        operator.filepath = bpy.path.ensure_ext(before, suffix)
    return bool(operator.filepath != before)


def write_file(path: Path, content: bytes) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, content)
    except OSError as error:
        raise SceneProofError(f"the file {path} cannot be written: {error.strerror}") from error


CLASSES = (RenderSweep, OpenPass, SavePasses, BuildCloud, ExportCloud, ClearCloud)
