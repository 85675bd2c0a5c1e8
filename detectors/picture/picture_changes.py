"""picture.changed: edits that show in what the scene's own camera renders."""

from collections.abc import Iterator, Sequence

import numpy as np

from ...core.findings import Difference, Finding, Illustration, Severity
from ...core.geometry.arrays import Bytes, Floats
from ...core.lazy_dataclass import dataclass
from ...core.picture.camera_picture import Picture
from ...core.picture.picture_change import PictureChange
from ...core.picture.picture_difference import difference_of
from ...core.properties.property_words import cause_of
from ...core.settings import setting
from ...core.spans import Spans, from_zero
from ...core.wording import listed, percent
from ..pictures import BACKDROP, with_heat
from ..registry import check

_LONG_SIDE, _CHECKER, _HOTTEST = 512, 8, 0.6


@dataclass(frozen=True)
class PictureSettings:
    tolerance: float = setting(
        0.04, "How far a patch of the picture may change, as a share of black to white"
    )

    def __post_init__(self) -> None:
        if not 0 < self.tolerance <= 1:
            raise ValueError("tolerance must be above 0, and at most 1")


@check("picture.changed", severity=Severity.ERROR)
def find_picture_changes(change: PictureChange, settings: PictureSettings) -> Iterator[Finding]:
    """The scene's camera renders another picture, for a reason that no other finding gives.

    Such as a lens, a render region, an override, the compositor, or an object absent from reflections.
    Each changed property is put back in turn, and only those that show are named. Other noise is no change.
    """
    before, after, changes = change.before, change.after, change.changes
    difference = difference_of(before, after, settings.tolerance)
    shown = difference.changed if difference.changed.any() else difference.size > 1
    shown = shown & (difference.sharp > settings.tolerance / 2)
    names = list(dict.fromkeys(name for each in changes for name in each.owners))
    blamed = changes[0].object if change.is_narrowed or all(each.owners for each in changes) else None
    cause = cause_of([each.sentence for each in changes], limit=3)
    cause += f", so {listed(change.played)} plays otherwise" if change.played else ""
    differences = tuple(each.difference for each in changes)
    heat = np.where(shown, np.minimum(difference.sharp / _HOTTEST, 1), 0)
    yield Finding(
        blamed,
        _message(before, after, float(shown.mean())),
        cause if change.is_narrowed else f"one or more of these, which could not be told apart: {cause}",
        " ".join(list(dict.fromkeys(each.fix for each in changes))[:3]),
        tuple(name for name in names if name != blamed),
        frame=after.frame,
        measures={"share_of_picture": float(shown.mean())},
        differences=differences,
        topic=differences[0].label,
        spans=_spans(differences),
        if_meant="If the change is meant, approve the scene.",
        illustration=_illustration(before, after, heat) if change.may_be_pictured else None,
    )


def _message(before: Picture, after: Picture, share: float) -> str:
    if after.refusal:
        return f"The shot no longer renders. Blender says: {after.refusal.rstrip('.!')}."
    if before.refusal:
        return "The shot renders a picture, where the approved one gave none."
    if before.pixels.shape != after.pixels.shape:
        old, new = (f"{p.pixels.shape[1] / p.pixels.shape[0]:.2f}:1" for p in (before, after))
        return f"The picture has another {'size' if old == new else f'shape: {new}, where it was {old}'}."
    return f"The picture changed: {percent(share)} of frame {after.frame} looks different."


def _spans(differences: Sequence[Difference]) -> Spans:
    """By the values and not the pixels, which any other edit of the shot would move."""
    steps: dict[str, float] = {}
    for each in differences:
        old, new = (value if isinstance(value, list) else [value] for value in (each.approved, each.now))
        if len(old) == len(new) and all(type(value) in (int, float) for value in (*old, *new)):
            names = [f"{each.path}[{index}]" for index in range(len(new))] if len(new) > 1 else [each.path]
            steps |= {name: now - was for name, was, now in zip(names, old, new, strict=True)}
        else:
            steps[f"{each.path} = {each.now}"] = 1
    return from_zero(**steps)


def _illustration(before: Picture, after: Picture, heat: Floats) -> Illustration:
    shape = max((picture.pixels.shape[:2] for picture in (before, after)), key=lambda size: size[0] * size[1])
    now = _over_checker(after)
    images = {"approved": _over_checker(before), "now": now, "difference": with_heat(now, heat)}
    return Illustration({name: _png(image, shape) for name, image in images.items()})


def _over_checker(picture: Picture) -> Bytes:
    checker = BACKDROP + 24 * ((np.indices(picture.pixels.shape[:2]) // _CHECKER).sum(axis=0) % 2)
    behind = checker * (1 - picture.pixels[..., 3] / 255)
    return np.asarray(np.minimum(picture.pixels[..., :3] + behind[..., None], 255), np.uint8)


def _png(image: Bytes, shape: Sequence[int]) -> bytes:
    """All three get one size, so that they can be laid over each other. Another shape is letterboxed."""
    import cv2

    height, width = (max(round(side * _LONG_SIDE / max(shape)), 1) for side in shape)
    scale = min(height / image.shape[0], width / image.shape[1])
    rows, columns = (max(round(side * scale), 1) for side in image.shape[:2])
    canvas, top, left = (
        np.full((height, width, 3), BACKDROP, np.uint8),
        (height - rows) // 2,
        (width - columns) // 2,
    )
    canvas[top : top + rows, left : left + columns] = cv2.resize(image, (columns, rows))
    return bytes(cv2.imencode(".png", canvas[..., ::-1])[1])
