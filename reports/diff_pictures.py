"""Pictures of what an approval changed, cut from the two baselines."""

from collections.abc import Iterator, Sequence

import numpy as np

from ..core.baseline.appearance import Appearance
from ..core.baseline.baseline_diff import ApprovedChange, BaselineDiff
from ..core.baseline.manifest import ApprovedObject
from ..core.geometry.arrays import Bytes, box_corners, transform
from ..core.palette import heat_colors
from ..core.picture.camera_picture import THUMBNAILS, decode_pictures
from ..core.views.sweep import Sweep

Captioned = tuple[str, Bytes]
BEFORE, AFTER, DIFFERENCE = "Before", "After", "Difference"
_BACKDROP, _PLAN_SIZE, _MIN_STEP = 58, 384, 6


def pictures_of(change: ApprovedChange, diff: BaselineDiff) -> Iterator[Captioned]:
    """Raises SceneProofError if a file of theirs is not at hand."""
    if change.shots:
        sides = zip((diff.old, diff.new), change.shots, strict=True)
        old, new = (
            {
                (name == THUMBNAILS, picture.frame): picture.pixels[..., :3]
                for name, address in shot.files.items()
                for picture in side.load(address, decode_pictures)
            }
            for side, shot in sides
        )
        pairs = [(old[key], new[key]) for key in old.keys() & new.keys()]
        yield from _most_different(pairs or [(old[min(old)], new[min(new)])], is_aligned=True)
        return
    before, after = change.old, change.new
    if before and after and before.look and after.look and before.fingerprint != after.fingerprint:
        yield from _looks(diff.old.look(before.look), diff.new.look(after.look))
    elif after and after.look and not before:
        yield AFTER, _portrait(diff.new.look(after.look).sweep)
    elif before and before.look and not after:
        yield BEFORE, _portrait(diff.old.look(before.look).sweep)
    if before and after and before.rows != after.rows:
        others = list(diff.manifests[1].scenes[change.scene].objects.values())
        yield _plan(before, after, others)


def _looks(old: Appearance, new: Appearance) -> Iterator[Captioned]:
    if _same_cameras(old.sweep, new.sweep):
        sweeps = [(old.sweep, new.sweep), *zip(old.closeups, new.closeups, strict=False)]
        pairs = [p for a, b in sweeps if _same_cameras(a, b) for p in zip(_views(a), _views(b), strict=True)]
        return _most_different(pairs, is_aligned=True)
    # Each sweep frames its own object, so they are brought to one scale.
    width = max(look.sweep.cameras.half_width for look in (old, new))
    views = (
        [_shrunk(view, s.cameras.half_width / width) for view in _views(s)] for s in (old.sweep, new.sweep)
    )
    return _most_different(list(zip(*views, strict=False)), is_aligned=False)


def _same_cameras(old: Sweep, new: Sweep) -> bool:
    return old.lit.shape == new.lit.shape and bool(
        np.allclose(old.cameras.to_screen, new.cameras.to_screen, atol=0.05)
    )


def _views(sweep: Sweep) -> Bytes:
    return np.where(sweep.covered[..., None], sweep.lit, np.uint8(_BACKDROP))


def _portrait(sweep: Sweep) -> Bytes:
    """From the front and a little above, as people know a thing best."""
    return np.asarray(_views(sweep)[(sweep.cameras.towards_viewer @ (0.5, -0.7, 0.5)).argmax()])


def _shrunk(view: Bytes, scale: float) -> Bytes:
    import cv2

    zoom, middle = scale * _PLAN_SIZE / len(view), (_PLAN_SIZE - 1) / 2
    shift = middle - zoom * (len(view) - 1) / 2
    matrix, size = np.array([[zoom, 0, shift], [0, zoom, shift]]), (_PLAN_SIZE, _PLAN_SIZE)
    return np.asarray(cv2.warpAffine(view, matrix, size, borderValue=(_BACKDROP,) * 3))


def _most_different(pairs: Sequence[tuple[Bytes, Bytes]], is_aligned: bool) -> Iterator[Captioned]:
    steps = [
        np.abs(a.astype(np.int16) - b).max(axis=-1) if a.shape == b.shape else np.zeros(1) for a, b in pairs
    ]
    worst = int(np.argmax([np.square(step, dtype=float).sum() for step in steps]))
    yield from zip((BEFORE, AFTER), pairs[worst], strict=True)
    if is_aligned and (step := steps[worst]).max() >= _MIN_STEP:
        grey = 0.45 * pairs[worst][1].mean(axis=-1, keepdims=True) + 0.55 * _BACKDROP
        heat = heat_colors(step / step.max()) * 255
        yield DIFFERENCE, np.where(step[..., None] >= _MIN_STEP, heat, grey).astype(np.uint8)


def _plan(old: ApprovedObject, new: ApprovedObject, others: Sequence[ApprovedObject]) -> Captioned:
    import cv2

    shift = np.abs(new.world_box - old.world_box).max(axis=0)
    axes, side = ([0, 2], "the front") if shift[2] > shift[:2].max() else ([0, 1], "above")
    corners = np.concatenate([old.world_box, new.world_box])[:, axes]
    middle, span = (corners.min(axis=0) + corners.max(axis=0)) / 2, 1.8 * np.ptp(corners, axis=0).max() + 1e-9
    image = np.full((_PLAN_SIZE, _PLAN_SIZE, 3), _BACKDROP, np.uint8)
    near = [e for e in others if (np.abs(e.world_box[:, axes] - middle).min(axis=0) < span).all()][:500]
    for entry, color, width in (
        *((e, (110,) * 3, 1) for e in near),
        (old, (86, 180, 233), 2),
        (new, (230, 159, 0), 2),
    ):
        points = (transform(entry.matrix, box_corners(entry.box))[:, axes] - middle) / span * (1, -1) + 0.5
        outline = cv2.convexHull(np.clip(points * _PLAN_SIZE, -1e6, 1e6).astype(np.int32))
        cv2.polylines(image, [outline], True, color, width, cv2.LINE_AA)
    return f"From {side}: before in blue, after in orange", image
