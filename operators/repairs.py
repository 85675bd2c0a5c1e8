"""Each kind of repair that a finding can carry. A new kind is one more line in `REPAIRS`."""

from collections.abc import Callable, Sequence
from functools import partial

import bpy
import bmesh
from bpy.types import ID, Image, Object

from ..authoring.collider.collider_requests import BY_NAME, PLAYER_M, ColliderJob
from ..capture import compat
from ..capture.files.blender_paths import blender_path
from ..capture.rna import dynamic
from ..capture.scene.naming import objects_by_name
from ..capture.shadows.shadow_setup import block_of
from ..core.errors import SceneProofError
from ..core.findings import Finding
from ..core.lazy_dataclass import dataclass
from ..core.shadows.setting_changes import SETTINGS, changes_of
from ..core.wording import listed
from ..ui_state import runner, validation_jobs
from . import collider_ops, mesh_edits

_SCALE_BOUND_MODIFIERS = ("ARRAY", "BEVEL", "DISPLACE", "MULTIRES", "NODES", "REMESH", "SCREW", "SHRINKWRAP",
                          "SKIN", "SOLIDIFY", "WELD", "WIREFRAME")  # fmt: skip


@dataclass(frozen=True)
class RepairPlan:
    """A repair that is ready to be made. Planning changes nothing, and raises SceneProofError to refuse."""

    apply: Callable[[], object]
    block: ID
    """The data-block that it edits. Other objects that use it change too."""
    caution: str = ""
    """A side effect that the user must confirm."""
    is_deferred: bool = False
    """Whether `apply` only starts a job, which then edits, pushes the undo step and validates again."""


def plan_for(finding: Finding) -> RepairPlan:
    if finding.repair is None:
        raise SceneProofError("there is no repair for this that is right beyond doubt")
    if finding.repair.kind not in REPAIRS:
        raise SceneProofError(f"this version cannot make the repair '{finding.repair.kind}'")
    try:
        return REPAIRS[finding.repair.kind](finding, **finding.repair.arguments)
    except TypeError as error:
        raise SceneProofError(f"the check describes its repair wrongly: {error}") from error


def users_of(block: ID) -> list[str]:
    """The objects that show a data-block, through any materials and node groups."""
    users = bpy.data.user_map()
    reached, queue = {block}, [block]
    for used in queue:
        if not isinstance(used, bpy.types.Object):
            new = {
                u for u in users.get(used, ()) if u.id_type not in ("SCENE", "SCREEN", "COLLECTION")
            } - reached
            reached |= new
            queue += new
    return [name for name, obj in objects_by_name().items() if obj in reached]


def editable_mesh_object(name: str | None) -> Object:
    obj: Object | None = objects_by_name().get(name or "")
    if obj is None:
        raise SceneProofError(f"there is no object named '{name}' any more")
    if obj.type != "MESH":
        raise SceneProofError(f"'{name}' is not a mesh. Convert it to one first")
    _refuse_linked(obj.data)
    if obj.library:
        _refuse_linked(obj)
    return obj


def _refuse_linked(block: ID) -> None:
    """Blender accepts edits to linked data, and silently loses them on the next load."""
    library = block.library or (block.override_library and block.override_library.reference.library)
    if library:
        raise SceneProofError(f"'{block.name}' is linked. Edit it in {bpy.path.basename(library.filepath)}")


def _image(name: str, is_reloaded: bool = True) -> Image:
    image: Image | None = bpy.data.images.get((name, None)) or bpy.data.images.get(name)
    if image is None:
        raise SceneProofError(f"there is no image named '{name}' any more")
    _refuse_linked(image)
    if image.is_dirty and is_reloaded:
        raise SceneProofError(f"this would discard the unsaved paint on '{name}'. Save the image first")
    return image


def _flip_faces(finding: Finding, copies: Sequence[str] = ()) -> RepairPlan:
    elements = finding.elements
    if elements is None or elements.domain != "FACE":
        raise SceneProofError("the finding does not say which faces")
    meshes = list(dict.fromkeys(dynamic(editable_mesh_object(n).data) for n in (elements.source, *copies)))
    for mesh in meshes:
        if len(bmesh.from_edit_mesh(mesh).faces if mesh.is_editmode else mesh.polygons) != elements.total:
            raise SceneProofError(
                "the faces come from modifiers. Apply those, or flip the faces that they start from"
            )

    def apply() -> None:
        for mesh in meshes:
            mesh_edits.flip_faces(mesh, elements.indices)

    return RepairPlan(apply, meshes[0])


def _set_colorspace(finding: Finding, image: str, colorspace: str) -> RepairPlan:
    block = _image(image)

    def apply() -> None:
        try:
            dynamic(block.colorspace_settings).name = colorspace
        except TypeError:
            raise SceneProofError(f"this colour configuration has no space named '{colorspace}'") from None

    return RepairPlan(apply, block)


def _relink_texture(finding: Finding, image: str, path: str) -> RepairPlan:
    block = _image(image)

    def apply() -> None:
        file = blender_path(path)
        # The path of a UDIM image is a pattern.
        if not (file.parent.is_dir() if block.source == "TILED" else file.is_file()):
            raise SceneProofError(f"{path} is no longer there")
        block.filepath = path

    return RepairPlan(apply, block)


def _make_path_relative(finding: Finding, image: str) -> RepairPlan:
    block = _image(image, is_reloaded=False)
    if not bpy.data.filepath:
        raise SceneProofError("a path can only be relative to a saved file. Save the file first")
    try:
        path = bpy.path.relpath(block.filepath).replace("\\", "/")
    except ValueError:
        raise SceneProofError("the image is on another drive than the file") from None
    return RepairPlan(lambda: setattr(block, "filepath_raw", path), block)


def _limit_weights(finding: Finding, limit: int | None = None) -> RepairPlan:
    obj = editable_mesh_object(finding.elements.source if finding.elements else finding.object)
    groups = mesh_edits.deforming_groups(obj)
    if not groups:
        raise SceneProofError("none of its vertex groups belongs to a deforming bone")
    if locked := [group.name for group in groups if group.lock_weight]:
        raise SceneProofError(f"the weights of {listed(locked)} are locked")
    return RepairPlan(lambda: mesh_edits.normalize_weights(obj, limit), obj.data)


def _apply_scale(finding: Finding) -> RepairPlan:
    obj = editable_mesh_object(finding.object)
    for block in (obj, *obj.children):
        _refuse_linked(block)
    scale = [own * delta for own, delta in zip(obj.scale[:], obj.delta_scale[:], strict=True)]
    if scale == [1, 1, 1]:
        raise SceneProofError("its own scale is 1: the scale comes from a parent or a constraint")
    if not all(scale):
        raise SceneProofError("its scale is zero, and applying that would flatten the mesh for good")
    if compat.animated_paths(obj) & {"scale", "delta_scale"}:
        raise SceneProofError("its scale is animated")
    if any(child.parent_type == "VERTEX_3" for child in obj.children):
        raise SceneProofError("a child hangs from three of its vertices, and would turn")
    cautions = []
    if obj.data.users - obj.data.use_fake_user > 1:
        cautions.append(
            "It gets its own copy of the shared mesh, so that the other objects stay as they are."
        )
    if bound := [modifier.name for modifier in obj.modifiers if modifier.type in _SCALE_BOUND_MODIFIERS]:
        cautions.append(f"The result of {listed(bound)} depends on the scale, and may change.")
    return RepairPlan(lambda: mesh_edits.apply_scale(obj), obj, " ".join(cautions))


def _set_shadows(finding: Finding, changes: object) -> RepairPlan:
    edits = [(change, *block_of(change, bpy.context.scene)) for change in changes_of(finding.repair)]
    for _, block, _ in edits:
        _refuse_linked(block)
    for change, block, struct in edits:
        if dynamic(struct).path_from_id(change.setting) in compat.animated_paths(block):
            raise SceneProofError(f"{SETTINGS[change.kind, change.setting]} is animated in '{block.name}'")

    def apply() -> None:
        for change, _, struct in edits:
            setattr(struct, change.setting, change.value)

    return RepairPlan(apply, edits[0][1])


def _make_collider(
    finding: Finding,
    objects: Sequence[str],
    target: str = BY_NAME,
    pattern: str = "",
    against_m: float = PLAYER_M,
) -> RepairPlan:
    from ..authoring.collider.collider_objects import check_editable

    if runner.running:
        raise SceneProofError(runner.why_busy())
    named = objects_by_name()
    for name in objects:
        if name not in named:
            raise SceneProofError(f"there is no object named '{name}' any more")
        check_editable(named[name], target)
    job = ColliderJob(
        bodies=tuple(objects), target=target, pattern=pattern, against_m=min(against_m, PLAYER_M)
    )
    again = partial(validation_jobs.validate_again, names=finding.names)
    caution = collider_ops.caution_for([named[name] for name in objects], [target])
    apply = partial(collider_ops.start_fitting, bpy.context, job, again)
    return RepairPlan(apply, named[objects[0]], caution, is_deferred=True)


REPAIRS: dict[str, Callable[..., RepairPlan]] = {
    "flip_faces": _flip_faces,
    "set_colorspace": _set_colorspace,
    "relink_texture": _relink_texture,
    "make_path_relative": _make_path_relative,
    "normalize_weights": _limit_weights,
    "limit_weights": _limit_weights,
    "apply_scale": _apply_scale,
    "set_shadows": _set_shadows,
    "make_collider": _make_collider,
}
