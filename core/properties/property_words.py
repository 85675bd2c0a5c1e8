"""A change of a property, in the words of Blender's interface."""

from collections.abc import Sequence

from ..findings import Difference
from ..wording import count
from .property_diff import Edit
from .scene_properties import (
    ANIMATED,
    BLOCK,
    DIGEST,
    LINKS,
    NAME,
    ROOT,
    TYPE,
    Holds,
    OpenProperties,
    Plain,
    block_key,
    is_object,
    is_pointer,
    kind_of_block,
    names_of_block,
)

SLOT_HANDLE = "action_slot_handle"
"""A number that Blender's interface never shows."""
_NOUNS = {
    "nodes": "node",
    "modifiers": "modifier",
    "constraints": "constraint",
    "shader_effects": "effect",
    "compositor_effects": "compositor effect",
    "bones": "bone",
    "key_blocks": "shape key",
    "drivers": "driver of",
    "variables": "driver variable",
    "nla_tracks": "NLA track",
    "strips": "strip",
    "view_layers": "view layer",
    "children": "collection",
    "timeline_markers": "marker",
    "particle_systems": "particle system",
    "vertex_groups": "vertex group",
    "layers": "layer",
    "aovs": "AOV",
}
_KNOWN_BY_NAME = ("materials", "images", "textures", "node_groups", "particles", "texts", "fonts")
"""Of a mesh, a light or a camera, people know the object's name."""
_SHADERS = ("ShaderNodeBsdf", "ShaderNodeEmission", "ShaderNodeBackground")


def difference_of(edit: Edit, now: OpenProperties) -> Difference:
    block = block_key("scenes", now.scene) if edit.block == ROOT else edit.block
    if not edit.steps:
        name = _name_of(edit.block, now)
        return Difference(block, edit.label, name if edit.approved else None, name if edit.now else None)
    if edit.steps[-1].field == LINKS:
        before, today = (
            ", ".join(map(_link_in_words, links or ())) or None for links in (edit.approved, edit.now)
        )
    elif edit.holds is Holds.ITEMS:
        before, today = (count(len(items), "item") for items in (edit.approved, edit.now))
    else:
        before, today = (_shown(value, now) for value in (edit.approved, edit.now))
    if before == today and isinstance(edit.now, dict) and DIGEST in edit.now:
        before, today = (f"{before} (#{value[DIGEST][:10]})" for value in (edit.approved, edit.now))
    return Difference(block + edit.path, edit.label, before, today)


def sentence_for(edit: Edit, difference: Difference, subject: str) -> str:
    verb = "added" if edit.approved is None else "removed"
    if not edit.steps:
        return f"'{difference.now or difference.approved}' was {verb}"
    last = edit.steps[-1]
    if edit.holds is Holds.STRUCT:
        what = _item(last.field, last.key) if isinstance(last.key, str) else difference.label
        return f"{what} was {verb} {'to' if edit.approved is None else 'from'} {subject or 'the scene'}"
    if last.field == SLOT_HANDLE:
        return f"{subject or 'the scene'} plays {'another' if edit.now else 'no'} slot of its action"
    what = f"{difference.label} of {subject}" if subject else difference.label
    before, today = in_words(difference.approved), in_words(difference.now)
    if last.field == LINKS:
        if not difference.now:
            return f"{what} is no longer linked to {before}"
        return f"{what} is now linked to {today}" + f" instead of {before}" * bool(difference.approved)
    if _is_bulk(edit) and edit.holds is not Holds.ITEMS:
        return f"{what} changed"
    if last.field == "matte_id":
        # The text itself may be as it was, and what it names renamed.
        return f"{what} names {today}, and the approved matte holds {before}"
    # The sidebar has two ways to set it.
    also = ", and with it its Dimensions" if is_object(edit.block) and edit.path == ".scale" else ""
    return f"{what} went from {before} to {today}{also}"


def fix_for(edit: Edit, difference: Difference) -> str:
    if edit.holds is Holds.STRUCT:
        return "Take it out again." if edit.approved is None else "Bring it back from the approved revision."
    if edit.steps[-1].field == LINKS:
        source = difference.approved
        return f"Link {source} to {difference.label} again." if source else f"Unlink {difference.label}."
    if edit.steps[-1].field == SLOT_HANDLE:
        return "Choose the approved slot in the Action Editor."
    if _is_bulk(edit) or edit.holds is Holds.ITEMS:
        return "Restore it from the approved revision."
    return f"Set {difference.label} back to {in_words(difference.approved)}."


def cause_of(sentences: Sequence[str], limit: int = 2) -> str:
    more = [f"{count(len(sentences) - limit, 'more setting')} changed"] * (len(sentences) > limit)
    return "; ".join([*sentences[:limit], *more])


def in_words(value: Plain) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, float):
        return f"{value:.5g}"
    if isinstance(value, list):
        return f"({', '.join(map(in_words, value))})"
    return "none" if value is None or value == "" else str(value)


def _is_bulk(edit: Edit) -> bool:
    """Or too long to read."""
    values = (edit.approved, edit.now)
    return any(isinstance(v, dict) and DIGEST in v for v in values) or max(len(str(v)) for v in values) > 160


def _shown(value: Plain, now: OpenProperties) -> Plain:
    if isinstance(value, float):
        return float(f"{value:.7g}") + 0.0
    if isinstance(value, list):
        return [_shown(item, now) for item in value]
    if is_pointer(value):
        return _name_of(value[BLOCK], now)
    if isinstance(value, dict):
        return value.get(NAME) or (f"#{value[DIGEST][:10]}" if DIGEST in value else value[TYPE])
    return "animated" if value == ANIMATED else value


def _link_in_words(link: list[str]) -> str:
    node, socket, *muted = link
    return f"{node} > {socket}{' (muted)' * len(muted)}"


def _name_of(block: str, now: OpenProperties) -> str:
    return now.scene if block == ROOT else names_of_block(block)[0]


def _item(field: str, name: str, kind: str = "") -> str:
    """With its kind, where its name does not tell that."""
    noun = _NOUNS.get(field, "item")
    return f"the {noun} '{name}'" if kind in name else f"the {kind} {noun} '{name}'"


def subject_of(edit: Edit, now: OpenProperties, owners: Sequence[str]) -> str:
    """Empty for the scene's own settings."""
    fields = [step.field for step in edit.steps]
    block = "" if edit.block == ROOT else f"'{_name_of(edit.block, now)}'"
    if edit.block == ROOT and fields[0] in ("node_tree", "sequence_editor"):
        block = "the compositor" if fields[0] == "node_tree" else "the sequencer"
    elif now.blocks[edit.block][TYPE] == "CompositorNodeTree":
        block = f"the compositor's {block}"
    elif (kind := kind_of_block(edit.block)) in ("worlds", "actions", "collections"):
        block = f"the {kind[:-1]} {block}"
    elif len(owners) == 1 and kind not in _KNOWN_BY_NAME:
        block = f"'{owners[0]}'"
    items = [
        _item(step.field, step.key, now.types[struct[TYPE]].label if step.field == "nodes" else "")
        for step, struct in zip(edit.steps, edit.owners[1:], strict=False)
        if isinstance(step.key, str) and not (struct[TYPE].startswith(_SHADERS) and fields[-1] != "mute")
    ]
    return " of ".join(filter(None, [*items[:-3:-1], block]))
