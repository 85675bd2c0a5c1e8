"""The cause of a change, and its fix, from what differs in the data. One that no trial has proved says so."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from ...core.baseline.facts import Facts, MaterialFacts, TextureFacts
from ...core.scene.rendered_scene import COLLECTION, FONT, POSE, SHAPE_KEY, TEXT, kind_of
from ...core.wording import count, listed

APPROVE_OBJECT = "If the change is meant, approve this object."
_SHAPING_CONTROLS = (SHAPE_KEY, POSE, TEXT, FONT, COLLECTION)


class Cause(NamedTuple):
    text: str
    fix: str
    involves: tuple[str, ...] = ()
    """The textures and materials that it blames."""


def explain(causes: Iterable[Cause], otherwise: Cause) -> Cause:
    """The two likeliest causes, with the fix for the first."""
    likeliest = list(islice(dict.fromkeys(causes), 2)) or [otherwise]
    involves = tuple(name for cause in likeliest for name in cause.involves)
    return Cause("; ".join(cause.text for cause in likeliest), likeliest[0].fix, involves)


def unverified(text: str) -> str:
    return f"{text} (not verified)"


def shape_causes(old: Facts, new: Facts, is_traced: bool) -> Iterator[Cause]:
    """Causes other than an edit of the mesh itself."""
    yield from _suspects(old, new, is_traced, shaping=True)
    if old.instances != new.instances:
        yield Cause(
            f"it has {count(new.instances, 'instance')} instead of {old.instances:,}",
            "Check what it instances, and the settings of the scatter.",
        )


def mesh_edit(old: Facts, new: Facts, moved_vertices: int) -> Cause:
    copies_alike = new.copies and all(old.copies.get(n, c).shape == c.shape for n, c in new.copies.items())
    if new.instances and copies_alike:
        return Cause(
            "its instances are placed, turned or scaled differently", "Check the settings of the scatter."
        )
    if new.instances:
        return Cause("its instances, or the objects that they copy, were changed", "Check what it instances.")
    if new.faces < old.faces and not moved_vertices:
        lost = old.faces - new.faces
        return Cause(
            f"{lost:,} of {count(old.faces, 'face')} {'was' if lost == 1 else 'were'} deleted",
            "Fill the gap in Edit Mode.",
        )
    if (old.vertices, old.faces) != (new.vertices, new.faces):
        return Cause(
            f"the mesh went from {count(old.faces, 'face')} and {count(old.vertices, 'vertex')} "
            f"to {new.faces:,} and {new.vertices:,}",
            "Undo the edit, or restore the mesh from the approved revision.",
        )
    if moved_vertices:
        return Cause(
            f"{moved_vertices:,} of {count(new.vertices, 'vertex')} moved",
            f"Move {'it' if moved_vertices == 1 else 'them'} back in Edit Mode.",
        )
    return Cause("its faces connect other vertices", "Restore the mesh from the approved revision.")


def motion_edit(new: Facts) -> Cause:
    """For an object that is as approved at rest, and whose dials are too at this frame."""
    if any(modifier.kind == "Armature" for modifier in new.modifiers):
        return Cause(
            "its weights, or the action, bones or constraints of its rig, changed",
            "Check its weights in Weight Paint.",
        )
    if SHAPE_KEY in map(kind_of, new.controls):
        return Cause("the shape of one of its shape keys changed", "Check its shape keys in Edit Mode.")
    return Cause(
        "what animates or simulates it changed", "Check its modifiers, and the objects that they use."
    )


def color_causes(
    old: Facts, new: Facts, edits: Mapping[str, Sequence[Cause]], is_traced: bool
) -> Iterator[Cause]:
    """`edits` are those in the nodes of each of today's materials, by its digest, where they are known."""
    causes = [*_paint_causes(old, new, edits), *_suspects(old, new, is_traced, shaping=False)]
    layers = list(_layer_causes(old, new))
    yield from causes
    # A layer cannot be put back for a trial, so only having no rival proves it.
    is_alone = len(causes) + len(layers) == 1
    yield from (layer if is_alone else layer._replace(text=unverified(layer.text)) for layer in layers)


def _paint_causes(old: Facts, new: Facts, edits: Mapping[str, Sequence[Cause]]) -> Iterator[Cause]:
    old_digests, new_digests = ({material.digest for material in facts.materials} for facts in (old, new))
    gone = [material for material in old.materials if material.digest not in new_digests]
    for material in new.materials:
        if material.digest in old_digests:
            continue
        named_alike = [other for other in gone if stem_of(other.name) == stem_of(material.name)]
        before = next(iter(named_alike or gone), None)
        if before:
            gone.remove(before)
        for cause in _material_causes(before, material, not named_alike, edits.get(material.digest, ())):
            yield cause._replace(involves=cause.involves or (material.name,))
    for material in gone:
        yield Cause(f"the material '{material.name}' is no longer on it", "Assign that material again.")


def _suspects(old: Facts, new: Facts, is_traced: bool, shaping: bool) -> list[Cause]:
    """Modifiers and dials often change and do not show. Where trials can be made, they alone name them."""
    causes = [] if is_traced else [*_modifier_causes(old, new), *_control_causes(old, new, shaping)]
    return [cause._replace(text=unverified(cause.text)) for cause in causes]


def stem_of(name: str) -> str:
    stem, _, number = name.rpartition(".")
    return stem if number.isdigit() else name


def _material_causes(
    old: MaterialFacts | None, new: MaterialFacts, is_replacement: bool, edits: Sequence[Cause]
) -> Iterator[Cause]:
    known_missing = {texture.name for texture in old.textures if texture.missing} if old else set()
    lost = [t.name for t in new.textures if t.missing and t.name not in known_missing]
    if lost:
        verb = "is" if len(lost) == 1 else "are"
        fix = "Relink with File > External Data > Find Missing Files."
        yield Cause(f"{listed(lost)} {verb} missing", fix, tuple(lost))
    elif old is None:
        yield Cause(f"the material '{new.name}' was added", "Check its material slots.")
    elif is_replacement:
        yield Cause(f"the material '{old.name}' was replaced by '{new.name}'", f"Assign '{old.name}' again.")
    else:
        yield from [*_texture_causes(old, new), *_input_causes(old, new)] or _node_causes(old, new, edits)


def _texture_causes(old: MaterialFacts, new: MaterialFacts) -> Iterator[Cause]:
    def differing(mine: MaterialFacts, theirs: MaterialFacts) -> list[TextureFacts]:
        looks = {(texture.content, texture.colorspace) for texture in theirs.textures}
        return [texture for texture in mine.textures if (texture.content, texture.colorspace) not in looks]

    gone = differing(old, new)
    for texture in differing(new, old):
        before = max(gone, key=lambda t: (t.content == texture.content, t.name == texture.name), default=None)
        if before is None:
            yield Cause(
                f"the texture {texture.name} was added", f"Check the nodes of '{new.name}'.", (texture.name,)
            )
            continue
        gone.remove(before)
        if before.missing:
            yield Cause(
                f"{before.name} was missing before, so the approved look is Blender's stand-in for it",
                "The baseline is at fault: see that the texture is the right one.",
                (before.name,),
            )
        elif before.colorspace != texture.colorspace:
            yield _colorspace_cause(before, texture)
        elif before.name == texture.name:
            # Two files of one name are told apart by their content.
            blamed = (texture.name, texture.content)
            yield Cause(f"the pixels of {texture.name} changed", "Restore the approved image.", blamed)
        else:
            fix = f"Point the texture at {before.name} again."
            yield Cause(f"{before.name} was replaced by {texture.name}", fix, (texture.name,))
    for texture in gone:
        if twin := next((other for other in new.textures if other.content == texture.content), None):
            yield _colorspace_cause(texture, twin)
        else:
            yield Cause(f"{texture.name} is no longer used", f"Connect it again in '{new.name}'.")


def _colorspace_cause(old: TextureFacts, new: TextureFacts) -> Cause:
    return Cause(
        f"{new.name} is read as {new.colorspace} instead of {old.colorspace}",
        f"Set its Color Space back to {old.colorspace}.",
        (new.name,),
    )


def _input_causes(old: MaterialFacts, new: MaterialFacts) -> Iterator[Cause]:
    for name, value in new.inputs.items():
        if old.inputs.get(name, value) != value:
            yield Cause(
                f"{name} of '{new.name}' went from {old.inputs[name]} to {value}", f"Set {name} back."
            )


def _node_causes(old: MaterialFacts, new: MaterialFacts, edits: Sequence[Cause]) -> Iterator[Cause]:
    fix = f"Check the nodes of '{new.name}'."
    added, removed = Counter(new.nodes) - Counter(old.nodes), Counter(old.nodes) - Counter(new.nodes)
    yield from (Cause(f"{_a(kind)} node was added to '{new.name}'", fix) for kind in added)
    yield from (Cause(f"{_a(kind)} node was taken out of '{new.name}'", fix) for kind in removed)
    if not added and not removed:
        yield from edits or [Cause(f"a value or a link in the nodes of '{new.name}' changed", fix)]


def _modifier_causes(old: Facts, new: Facts) -> Iterator[Cause]:
    gone = list(old.modifiers)
    for modifier in new.modifiers:
        alike = [other for other in gone if other.kind == modifier.kind]
        if not alike:
            yield Cause(f"{_a(modifier.kind)} modifier was added", f"Remove the modifier '{modifier.name}'.")
            continue
        before = max(
            alike, key=lambda other: (other.settings == modifier.settings, other.name == modifier.name)
        )
        gone.remove(before)
        for name, value in modifier.settings.items():
            if before.settings.get(name, value) != value:
                yield Cause(
                    f"{name} of the {modifier.kind} modifier went from {before.settings[name]} to {value}",
                    f"Set it back to {before.settings[name]}.",
                )
    for modifier in gone:
        yield Cause(
            f"the {modifier.kind} modifier was removed or disabled in renders", "Bring the modifier back."
        )
    old_kinds, new_kinds = ([modifier.kind for modifier in facts.modifiers] for facts in (old, new))
    if old_kinds != new_kinds and sorted(old_kinds) == sorted(new_kinds):
        yield Cause("its modifiers were reordered", f"Put them back in the order {listed(old_kinds, 8)}.")


def _control_causes(old: Facts, new: Facts, shaping: bool) -> Iterator[Cause]:
    for name in sorted(old.controls | new.controls):
        before, value = old.controls.get(name, "0"), new.controls.get(name, "0")
        if before != value and (kind_of(name) in _SHAPING_CONTROLS) == shaping:
            how = "changed" if "#" in before[0] + value[0] else f"went from {before} to {value}"
            yield Cause(f"the {name} {how}", f"Set the {name} back.")


def _layer_causes(old: Facts, new: Facts) -> Iterator[Cause]:
    for name in sorted(old.layers | new.layers):
        if name not in new.layers:
            yield Cause(f"the {name} is gone", f"Restore the {name}.")
        elif old.layers.get(name) != new.layers[name]:
            yield Cause(f"the {name} changed", f"Restore the {name} from the approved revision.")


def _a(noun: str) -> str:
    return f"{'an' if noun[0] in 'AEIOU' and not noun.startswith('UV') else 'a'} {noun}"
