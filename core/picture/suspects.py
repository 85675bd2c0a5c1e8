"""Which changes need no picture: their kind says that they cannot show, or that they were judged already."""

import re
from collections.abc import Container, Iterable, Sequence

from ..properties.ledger import PropertyChange
from ..properties.scene_properties import (
    CONTENT,
    GEOMETRY,
    SLOTS,
    TYPE,
    WEIGHTS,
    Struct,
    block_key,
    kind_of_block,
)

_SAMPLING = re.compile(
    r"(taa_render_|use_layer_)?samples|(use_animated_)?seed|(?!.*store_passes).*denois.*|.*adaptive.*|.*guiding.*|"
    r".*scrambling.*|.*sample_(subset|offset).*|sampling_pattern|use_light_tree|shadow_ray_count|render_aa|"
    r"dither_intensity"
)
_SETTINGS = ("cycles", "eevee", "render", "display", "view_layers")
_FED_FROM_OUTSIDE = ("ShaderNodeAttribute", "ShaderNodeVertexColor", "ShaderNodeParticleInfo")
_SHAPING = re.compile(
    rf"data|modifiers|vertex_groups|{SLOTS}|parent.*|matrix_parent_inverse|(delta_)?(location|rotation_.*|scale)"
)


def suspects_among(changes: Iterable[PropertyChange]) -> list[PropertyChange]:
    return [change for change in changes if not (_is_sampling(change) or _is_inert(change))]


def part_of_a_look(
    changes: Sequence[PropertyChange], rendered: Container[str], is_still: bool
) -> set[PropertyChange]:
    """The meshes and pixels of rendered objects, which a sweep judges, and what came with another mesh.

    A scale or a modifier that was applied cannot be put back without the mesh that it was applied to.
    """
    bulk = {
        change
        for change in changes
        if (change.fields == ("data",) or change.fields[-1:] in ((GEOMETRY,), (WEIGHTS,), (CONTENT,)))
        and any(name in rendered for name in change.owners)
        and (is_still or change.kind != "images" or not _may_show_later(change))
    }
    reshaped = {name for change in bulk if change.fields[-1] != CONTENT for name in change.reaches}
    return bulk | {
        change
        for change in changes
        if change.object in reshaped
        and change.fields
        and (
            change.kind in ("meshes", "shape_keys")
            or (change.kind == "objects" and _SHAPING.fullmatch(change.fields[0]))
        )
    }


def is_footage(change: PropertyChange) -> bool:
    """The files of something that has other content at each frame."""
    return change.is_bulk and any(map(_plays, change.edits[0].owners))


def _plays(struct: Struct) -> bool:
    return (
        struct.get("source") in ("MOVIE", "SEQUENCE")
        or struct[TYPE] in ("MovieClip", "MovieStrip")
        or len(struct.get("elements", ())) > 1
    )


def _may_show_later(change: PropertyChange) -> bool:
    """The sweep sees one frame, at which a screen may not be lit yet."""
    now = change.sides[1]
    for block in (block for key, block in now.blocks.items() if kind_of_block(key) == "materials"):
        if change.block in (used := now.used_by(tree := block.get("node_tree", {}))):
            parts = (tree, *(now.blocks[key] for key in used))
            nodes = (node[TYPE] for part in parts for node in part.get("nodes", ()))
            if any("animation_data" in p or _plays(p) for p in parts) or any(
                n in _FED_FROM_OUTSIDE for n in nodes
            ):
                return True
    return is_footage(change)


def _is_sampling(change: PropertyChange) -> bool:
    """These only trade noise for time, and the renderer sets its own."""
    fields = change.fields
    return change.kind == "scene" and fields[0] in _SETTINGS and bool(_SAMPLING.fullmatch(fields[-1]))


def _is_inert(change: PropertyChange) -> bool:
    """It reaches only meshes that are disabled in renders, such as colliders, or is a new helper.

    Whatever uses a new helper has changed too.
    """
    blocks = [
        side.in_full(side.blocks[key])
        for key in (block_key("objects", name) for name in change.reaches)
        for side in change.sides
        if key in side.blocks
    ]

    def is_helper(block: dict[str, object]) -> bool:
        force = block.get("field")
        is_force = isinstance(force, dict) and force.get("type", "NONE") != "NONE"
        return block["type"] in ("EMPTY", "CAMERA") and block["instance_type"] == "NONE" and not is_force

    if not change.fields and change.edits[0].approved is None and blocks and all(map(is_helper, blocks)):
        return True
    is_its_own = change.kind in ("objects", "meshes") and bool(blocks)
    return is_its_own and all(
        block["type"] == "MESH" and block["hide_render"] is True and not block.get("rigid_body")
        for block in blocks
    )
