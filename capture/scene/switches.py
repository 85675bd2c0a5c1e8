"""What is switched on in a scene, at any of its frames: keyed values, nodes and strips."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator

from .. import compat
from ..rna import Dynamic
from .object_references import reachable, with_groups


def is_animated(struct: Dynamic, name: str) -> bool:
    owner = struct.id_data
    has_animation = getattr(owner, "animation_data", None)
    return bool(has_animation) and struct.path_from_id(name) in compat.animated_paths(owner)


def may_be_on(struct: Dynamic, name: str) -> bool:
    return bool(getattr(struct, name)) or is_animated(struct, name)


def is_always_hidden(obj: Dynamic) -> bool:
    return bool(obj.hide_render) and "hide_render" not in compat.animated_paths(obj)


def values_at(struct: Dynamic, name: str, frames: Iterable[int]) -> Iterator[float] | None:
    """None where a driver or the NLA has a say, which only playing the scene would tell."""
    if not is_animated(struct, name):
        return (getattr(struct, name) for _ in frames)
    path, animation = struct.path_from_id(name), struct.id_data.animation_data
    curves = [c for _, played in compat.playing_curves(struct.id_data) for c in played if c.data_path == path]
    is_own = animation.action and curves[:1] and curves[0] in compat.own_curves(struct.id_data)
    if len(curves) != 1 or not is_own or curves[0].mute or animation.drivers.find(path):
        return None
    return map(curves[0].evaluate, frames)


def live_nodes_of(tree: Dynamic, stops: Container[Dynamic] = ()) -> Iterator[Dynamic]:
    """Those whose result reaches an output, other than through one of `stops`."""
    feeders = defaultdict(list)
    for link in (link for link in tree.links if not link.is_muted):
        node = link.to_node
        if not _is_muted(node) or any(inner.from_socket == link.to_socket for inner in node.internal_links):
            feeders[node].append(link.from_node)
    ends = [node for node in feeders if not node.outputs and node.type != "VIEWER"]
    # A group of the compositor may write files by itself.
    ends += [node for node in feeders if node.type == "GROUP" and tree.type == "COMPOSITING"]
    reached = reachable(ends, lambda node: () if node in stops else feeders[node])
    return (node for node in reached if node.outputs and not _is_muted(node))


def live_compositor_nodes(scene: Dynamic) -> list[Dynamic]:
    return [node for tree in with_groups(compat.compositor_of(scene)) for node in live_nodes_of(tree)]


def played_strips(scene: Dynamic, is_nested: bool = False) -> list[Dynamic]:
    """A muted strip is still read where it feeds an effect or a mask.

    Sound needs no Sequencer switch, and neither does an edit that is nested in another.
    """

    def sources(strip: Dynamic) -> Iterator[Dynamic]:
        masks = (getattr(modifier, "input_mask_strip", None) for modifier in strip.modifiers)
        return filter(None, (getattr(strip, "input_1", None), getattr(strip, "input_2", None), *masks))

    def is_heard(strip: Dynamic) -> bool:
        meta = strip.parent_meta()
        channel = (meta or scene.sequence_editor).channels[strip.channel]
        return not (_is_muted(strip) or channel.mute) and (not meta or is_heard(meta))

    is_on = is_nested or scene.render.use_sequencer
    strips = (strip for strip in compat.sequencer_strips(scene) if is_on or strip.type == "SOUND")
    return reachable(filter(is_heard, strips), sources)


def showing_strips(scene: Dynamic) -> list[Dynamic]:
    return [strip for strip in played_strips(scene) if strip.type != "SOUND"]


def _is_muted(struct: Dynamic) -> bool:
    return bool(struct.mute) and not is_animated(struct, "mute")
