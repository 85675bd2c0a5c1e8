"""Holds a frame's base colour against the approved one, by mean colours, which texture filtering keeps.

The calibrated detectors only know the renderer that was approved. They also take each pixel's closest
approved colour, and so miss a pattern that gave way to one of its own colours.
"""

from collections.abc import Iterable

import numpy as np

from ...core.baseline.facts import MaterialFacts
from ...core.geometry.arrays import Bools, Bytes, Floats, Ints, diagonal, spread_over, transform
from ...core.lazy_dataclass import dataclass
from ...core.shading.texels import to_linear, to_srgb
from ...core.views.sweep import to_display
from ..baseline.color_change import ColorSettings
from ..learned.color_matching import without_sheen
from ..learned.object_views import SURFACE
from ..learned.observation import Marks, Observation
from ..learned.scores import COLOR, Score
from ..learned.surfels import KNOWN, ApprovedCloud

_LINEAR = to_linear(np.linspace(0, 1, 256))
_GLOSS = 0.06
"""How much white a plain material's gloss adds to Blender's colour pass, at the angles that are kept."""
_BLEED = 1 / 3
"""How much of a cut-out's colour a mipmap may take from its clear texels, which can have any."""
_KNEE = 0.8
_MIN_DRIFT = 0.03
"""Rounding, texture compression and an engine's own sRGB curve come to this much."""
_BROAD_LEVELS, _LEVELS = 2, 8
"""A cell of level n is 2 ** -n diagonals wide."""
MIN_FOOTPRINTS, MIN_SAMPLES = 6, 16
_SURE, _PALETTE_SAMPLES = 1e-12, 400


@dataclass(frozen=True, eq=False)
class BaseColors:
    low: Floats
    high: Floats
    """For each point of the cloud, the range of the linear colour that a frame may show."""
    unrest: tuple[float, float] = (0.0, 0.0)
    """How far the approved frames disagree among themselves, broadly and in a patch."""

    @classmethod
    def alike(cls, reference: ApprovedCloud) -> "BaseColors":
        """For frames with the colour pass that was approved."""
        colors = _LINEAR[reference.cloud.colors[SURFACE][:, :3]]
        return cls(colors, colors)

    @classmethod
    def before_gloss(
        cls, reference: ApprovedCloud, materials: tuple[MaterialFacts, ...] | None
    ) -> "BaseColors":
        """For an engine's frames, where Blender's colour pass was approved. Unknown materials may be any."""
        shown = _LINEAR[reference.cloud.colors[SURFACE][:, :3]]
        # Bright colours were eased in: see `display_planes`.
        peak = np.maximum(shown.max(axis=1, keepdims=True), _KNEE)
        whole = shown * (_KNEE * (1 - _KNEE) / np.maximum(1 - peak, 1e-3) / peak)
        is_metal, is_glass, adds_more, is_cut_out = _kinds(reference, materials).T[..., None]
        low = np.maximum((shown - _GLOSS) / (1 - _GLOSS), 0)
        # Cycles takes the root of the colour of glass, and rough metal reflects its own colour again.
        low = np.where(adds_more, 0, np.where(is_glass, low**2, low))
        high, bleed = np.minimum(np.where(is_metal, np.sqrt(whole), whole), 1), is_cut_out * _BLEED
        return cls(low * (1 - bleed), high * (1 - bleed) + bleed)

    @classmethod
    def after_gloss(cls, reference: ApprovedCloud) -> "BaseColors":
        """For Blender's frames, where an engine's were approved."""
        base = cls.alike(reference).low
        return cls(_LINEAR[to_display(base)], base * (1 - _GLOSS) + _GLOSS)

    def unrest_of(self, approved: Iterable[Observation]) -> tuple[float, float]:
        steps = [np.zeros(2)]
        for observation in approved:
            if (picture := observation.view.shot.color) is not None:
                steps.append(self._steps(observation, picture)[1].max(axis=0, initial=0))
        broad, patch = np.max(steps, axis=0).round(3).tolist()
        return broad, patch

    def judge(
        self, name: str, observation: Observation, picture: Bytes, settings: ColorSettings, deforms: bool
    ) -> tuple[Score, Marks] | None:
        """None if too little of it shows."""
        view, patch_step = observation.view, max(settings.patch_step, settings.drift, _MIN_DRIFT)
        if deforms:
            pixels, excess = self._strangers(observation, picture, patch_step)
        else:
            pixels, steps = self._steps(observation, picture)
            limits = np.maximum((max(settings.drift, _MIN_DRIFT), patch_step), 2 * np.array(self.unrest))
            excess = (steps / limits).max(axis=1)
        if not len(pixels):
            return None
        order = np.argsort(-excess, kind="stable")
        wrong, worst = pixels[order[: np.count_nonzero(excess > 1)]], float(excess.max())
        points = transform(view.to_world, view.points(*(wrong if len(wrong) else pixels[:1]).T))
        score = Score(
            name, "screen", COLOR, worst, _SURE if worst > 1 else 1.0, 1.0, view.shot.viewpoint, points
        )
        return score, Marks(wrong, np.zeros(len(wrong)), np.full(len(wrong), 3.0))

    def _steps(self, observation: Observation, picture: Bytes) -> tuple[Ints, Floats]:
        """The pixels that were compared, and how far off each is for sure: broadly, and in a patch."""
        frame, cloud, view = observation.frame, observation.reference.cloud, observation.view
        if frame is None:
            return np.empty((0, 2), np.intp), np.empty((0, 2))
        known = np.flatnonzero(cloud.colors[SURFACE][frame.shown, 3] == KNOWN)
        known = known[np.unique(frame.pixels[known] @ (2**16, 1), return_index=True)[1]]
        shown, pixels, facing = frame.shown[known], frame.pixels[known], frame.facing[known]
        points, reach = cloud.points[shown], cloud.reach[shown]
        # What a filter blends into one colour. Approved frames were filtered too, and sweeps were not.
        footprint = view.pixel_size(view.project(points)[:, 2]) / facing
        footprint = np.maximum(footprint, reach) if observation.reference.surface is None else footprint
        weights = np.clip((reach / footprint) ** 2, facing, 1)
        # A folder that does not say so may hold Blender's colours too.
        seen = (
            without_sheen(picture[*pixels.T], cloud.colors[SURFACE][shown, :3], facing)
            .round()
            .astype(np.uint8)
        )
        colors = _softened(np.stack([self.low[shown], _LINEAR[seen], self.high[shown]], axis=1))
        steps, is_judged = np.zeros((len(shown), 2)), np.zeros(len(shown), bool)
        for level in range(-1, _LEVELS):
            fine = np.flatnonzero(footprint * MIN_FOOTPRINTS <= 2.0**-level)
            cells = np.floor((points[fine] + 1) * 2.0**level).astype(np.int64) @ (2**40, 2**20, 1)
            labels = np.unique(cells, return_inverse=True)[1]
            sizes = np.bincount(labels, weights[fine]).astype(float)
            if not (is_large := sizes >= MIN_SAMPLES).any():
                break
            step = _cell_steps(colors[fine], labels, sizes, footprint[fine] * 2.0**level) * is_large
            column = int(level > _BROAD_LEVELS)
            steps[fine, column] = np.maximum(steps[fine, column], step[labels])
            is_judged[fine] |= is_large[labels]
        return pixels[is_judged], steps[is_judged]

    def _strangers(self, observation: Observation, picture: Bytes, step: float) -> tuple[Ints, Floats]:
        """Wherever its surface has gone, it must still show approved colours. Above 1, a pixel does not."""
        view, cloud = observation.view, observation.reference.cloud
        pixels = np.empty((0, 2), np.intp) if view.mask is None else np.argwhere(view.mask)
        known = np.flatnonzero(cloud.colors[SURFACE][:, 3] == KNOWN)
        if min(len(pixels), len(known)) < _PALETTE_SAMPLES / 4:
            return pixels[:0], np.empty(0)
        pixels = pixels[spread_over(len(pixels), _PALETTE_SAMPLES)]
        # A filter may blend neighbours.
        near = cloud.tree.query(cloud.points[known[: 2 * _PALETTE_SAMPLES]], k=6)[1]
        low, high, seen = (
            to_srgb(_softened(colors))
            for colors in (
                self.low[near].min(axis=1),
                self.high[near].max(axis=1),
                _LINEAR[picture[*pixels.T]],
            )
        )
        support = ((seen[:, None] > low - step) & (seen[:, None] < high + step)).all(axis=2).mean(axis=1)
        is_plain = (np.abs(seen - np.median(seen, axis=0)).max(axis=1) < step / 2).mean() > 0.95
        is_whole = diagonal(view.points(*pixels.T)) > 0.5
        # All of it in the white of its eyes is a lost texture too.
        is_strange = support <= (0.15 if is_plain and is_whole else 0)
        return pixels, is_strange * is_strange.mean() / 0.3


def _softened(linear: Floats) -> Floats:
    """In the dark, sRGB makes much of the little light that gloss and rounding add."""
    return linear * (1 - _GLOSS) + _GLOSS


def _cell_steps(colors: Floats, labels: Ints, sizes: Floats, blur: Floats) -> Floats:
    """`colors` has the low, the seen and the high colour of each sample, and `blur` is in cells."""
    counts = np.bincount(labels)

    def means(values: Floats) -> Floats:
        sums = [np.bincount(labels, column) for column in values.reshape(len(labels), -1).T]
        return (np.column_stack(sums) / counts[:, None]).reshape(-1, *values.shape[1:])

    encoded = to_srgb(colors)
    # Some engines filter in sRGB, and others in linear light.
    low, seen, high = np.stack([means(encoded), to_srgb(means(colors))]).transpose(2, 0, 1, 3)
    beyond = np.maximum((low - seen).min(axis=0), (seen - high).min(axis=0))
    offsets = encoded[:, 1] - encoded[:, ::2].mean(axis=1)
    spread = np.sqrt(np.maximum(means(offsets**2) - means(offsets) ** 2, 0))
    # The samples are few, and a filter brings in colour from beyond the cell.
    doubt = spread * (3.5 / np.sqrt(sizes) + 2 * means(blur))[:, None]
    return np.asarray(np.maximum(beyond - doubt, 0).max(axis=1))


def _kinds(reference: ApprovedCloud, materials: tuple[MaterialFacts, ...] | None) -> Bools:
    """For each point: whether it may be metal, may be glass, may add more than gloss, and may be cut out."""
    if materials is None:
        return np.ones((1, 4), bool)
    kinds = np.array([*map(_kinds_of, materials), (False,) * 4])
    if reference.surface is None or reference.triangles is None or reference.surface.omitted:
        return np.asarray(kinds.any(axis=0)[None])
    if len(used := np.unique(kinds[np.unique(reference.surface.materials)], axis=0)) == 1:
        return np.asarray(used)
    return np.asarray(
        kinds[reference.surface.materials[reference.triangles.nearest(reference.cloud.points)[1]]]
    )


def _kinds_of(material: MaterialFacts) -> tuple[bool, bool, bool, bool]:
    def exceeds(socket: str, plain: float = 0.0) -> bool:
        """A value that is plugged in has no number."""
        value = material.inputs.get(socket, "0")
        return not value.replace(".", "").isdigit() or float(value) > plain

    shaders = sum(uses for label, uses in material.nodes.items() if "BSDF" in label or label == "Emission")
    is_mixed = shaders - material.nodes.get("Transparent BSDF", 0) > 1 or "Emission" in material.nodes
    glows = exceeds("Emission Strength") and material.inputs.get("Emission Color") != "(0, 0, 0)"
    shines = exceeds("Specular IOR Level", 0.6) or exceeds("IOR", 1.6)
    return (
        exceeds("Metallic") or is_mixed or "Glossy BSDF" in material.nodes,
        exceeds("Transmission Weight") or "Glass BSDF" in material.nodes,
        is_mixed or glows or shines or exceeds("Coat Weight") or exceeds("Sheen Weight"),
        material.has_alpha,
    )
