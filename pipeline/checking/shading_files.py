"""The files that keep an object's materials and images beside its look, and the trials that they allow."""

from collections.abc import Callable, Container, Iterable, Mapping
from functools import lru_cache, partial

from ...capture import compat
from ...capture.render.graphics import why_no_eevee
from ...capture.render.isolated_renderer import IsolatedRenderer
from ...capture.shading.keyed_inputs import is_animated, keyed_states
from ...capture.shading.outfits import wearing
from ...capture.shading.read_texels import read_texels
from ...core.animation.track_storage import TRACK, decode
from ...core.baseline.appearance import CYCLES, EEVEE
from ...core.baseline.manifest import Records
from ...core.baseline.revision import Revision
from ...core.errors import SceneProofError
from ...core.geometry.arrays import bounds, box_corners
from ...core.scene.material_graph import Material, Texture
from ...core.scene.rendered_scene import RenderedObject
from ...core.scene.shader_flow import live_nodes
from ...core.shading.stored_material import decode_material, encode_material
from ...core.shading.texels import Texels, decode_texels, encode_texels, texel_key
from ...core.shading.trials import Aim, Exposure, Outfit, Photo, Trials
from .reference import PairedReference


class ShadingStore:
    """Stores each material and each image once, and reads no image that is stored already."""

    def __init__(self, store: Callable[[bytes], str], stored: Mapping[str, str]) -> None:
        self._store = store
        self._addresses: dict[str, str | None] = dict(stored)

    def files_of(self, obj: RenderedObject, unchanged: Container[str] = ()) -> dict[str, str]:
        """Addresses, by a material's digest or an image's key. The `unchanged` keys are left out."""
        makers: dict[str, Callable[[], bytes | None]] = {}
        for material in obj.node_materials:
            makers[material.digest] = partial(encode_material, material)
            nodes = material.nodes if is_animated(material) else live_nodes(material)
            for texture in (node.texture for node in nodes if node.texture):
                makers[texel_key(texture)] = partial(_texel_file, texture)
        keys = [key for key in makers if key not in unchanged]
        for key in (key for key in keys if key not in self._addresses):
            self._addresses[key] = self._store(content) if (content := makers[key]()) else None
        return {key: address for key in keys if (address := self._addresses[key])}


def _texel_file(texture: Texture) -> bytes | None:
    return encode_texels(texels) if (texels := read_texels(texture)) else None


class TrialMaker:
    """Objects that share an image tend to follow each other, so the last few stay decoded."""

    def __init__(self, reference: PairedReference, scene_engine: str, tracks: Records, frame: int) -> None:
        self._tracks, self._frame = tracks, frame
        self._reference, self._uses_eevee = reference, scene_engine == compat.engine_id(EEVEE)
        self._pictured: set[object] = set()
        self._present = lru_cache(maxsize=3)(read_texels)
        self._approved = lru_cache(maxsize=3)(lambda address: reference.load(address, decode_texels))

    def trials_for(self, revision: Revision, renderer: IsolatedRenderer) -> Trials | None:
        """None where the reference kept no materials."""
        pair, files = revision.pair, self._reference.shading(revision.pair.approved)
        if files is None:
            return None
        is_toon = revision.approved.engine == EEVEE

        # Today's own serve where today's look is the reference, as when an edit is put back.
        own = {material.digest: material for material in pair.obj.node_materials}

        def material(digest: str) -> Material | None:
            return (
                self._reference.load(files[digest], decode_material) if digest in files else own.get(digest)
            )

        def texels(texture: Texture) -> Texels | None:
            return self._approved(files[key]) if (key := texel_key(texture)) in files else None

        def photograph(outfit: Outfit, aim: Aim, exposure: Exposure) -> Photo:
            for_eevee = is_toon or exposure.needs_eevee
            if for_eevee and (reason := why_no_eevee()):
                raise SceneProofError(
                    f"the settings of '{outfit.material.name}' can only be compared with EEVEE: {reason}"
                )
            scene = renderer.trial_scene(
                pair.obj, revision.to_sweep @ pair.to_approved, EEVEE if for_eevee else CYCLES
            )
            with wearing(outfit, for_eevee, imitates_culling=not for_eevee):
                return scene.photograph(aim, exposure, box_corners(bounds(revision.present_surface.vertices)))

        def states(material: Material) -> Iterable[tuple[int, Material]]:
            record = self._tracks.get(pair.approved_name)
            if not (record and TRACK in record.files):
                return ()
            track = self._reference.load(record.files[TRACK], decode)
            return keyed_states(
                pair.obj, material, track, self._frame if pair.obj.frame is None else pair.obj.frame
            )

        dressed = partial(wearing, for_eevee=is_toon)
        return Trials(
            material,
            texels,
            self._present,
            dressed,
            photograph,
            self._uses_eevee,
            self._pictured,
            states,
        )
