"""Packs the colour, the highlights and the lit image of a sweep, to within a stated error.

Only covered pixels are stored, in the order of `image[covered]`. Each channel is predicted from the channels
before it at the same pixel. What is left is rounded to whole steps, and stored as the difference from the
neighbour that was most alike in those channels. One pixel rests on another only through whole numbers, so
another processor's rounding cannot spread.
"""

from collections.abc import Callable

import numpy as np

from ..geometry.arrays import Array, Bools, Bytes, Floats, Ints
from ..views.sweep import from_levels, to_levels

_NEIGHBOURS = ((0, -1), (-1, 0), (-1, -1), (-1, 1))
"""Rows and columns away. All are stored before the pixel itself."""
_SHINE, _LIT, _CHANNELS = 3, 4, 7
_GUIDING = (0, 1, _SHINE, _LIT)
"""The channels that tell which pixels are alike."""
_MAX_TERMS, _FITTED_PIXELS = 7, 2000
_DARK = np.float32(0.01)


def pack_light(covered: Bools, color: Bytes, shine: Bytes, lit: Bytes, error: int) -> dict[str, Array]:
    """The passes are (channels, covered pixels). Colours stay within `error` levels; shine twice that."""
    count = color.shape[1]
    some = slice(None, None, count // _FITTED_PIXELS + 1)
    # A channel is predicted best from those with more contrast.
    order = np.argsort(-color[:, some].std(axis=1), kind="stable") if count else np.arange(3)
    wanted = [*color[order], *shine, *lit[order]]
    weights, guide = np.zeros((_CHANNELS, _MAX_TERMS), np.float32), _Guide(covered)
    residuals = np.empty((_CHANNELS, count), np.int8)

    def rounded(index: int, terms: list[Floats], step: int) -> Ints:
        weights[index, : len(terms)] = _fitted([term[some] for term in terms], wanted[index][some])
        predicted = _predicted(terms, weights[index])
        steps = (wanted[index].astype(np.int16) - predicted + step // 2) // step
        levels: Ints = predicted + steps * step
        # Only steps of one level can overflow a byte, and so do the levels that they make.
        padded = np.append(steps.astype(np.int8), np.int8(0))
        residuals[index] = padded.take(guide.order) - padded.take(guide.parents)
        guide.add(index, padded)
        return levels

    _channels(rounded, error)
    is_set = residuals != 0
    return {
        "coding": np.array([error, *order], np.uint8),
        "weights": weights,
        "nonzero": np.packbits(is_set),
        "residuals": np.compress(is_set.ravel(), residuals),
    }


def unpack_light(covered: Bools, part: Callable[[str], Array]) -> tuple[Bytes, Bytes, Bytes]:
    """Raises ValueError or IndexError if the arrays do not fit together."""
    (error, *order), weights = part("coding").tolist(), part("weights")
    if sorted(order) != [0, 1, 2]:
        raise ValueError("it lacks a channel")
    guide, count = _Guide(covered), int(covered.sum())
    is_set = np.unpackbits(part("nonzero"))[: _CHANNELS * count].reshape(_CHANNELS, count) > 0
    residuals = np.zeros(is_set.shape, np.int8)
    residuals[is_set] = part("residuals")

    def restored(index: int, terms: list[Floats], step: int) -> Ints:
        sums, parents = np.zeros(count + 1, np.int8), np.full(count + 1, count)
        sums[guide.order], parents[guide.order] = residuals[index], guide.parents
        # Each round doubles the length of the chains of differences that are added up.
        while (parents < count).any():
            sums, parents = sums + sums.take(parents), parents.take(parents)
        guide.add(index, sums)
        levels = _predicted(terms, weights[index]) + sums[:-1].astype(np.int16) * step
        return np.asarray(levels & 255 if step == 1 else levels)

    channels, back = np.array(_channels(restored, error), np.uint8), np.argsort(order)
    return channels[back], channels[_SHINE, None], channels[_LIT + back]


def _channels(read: Callable[[int, list[Floats], int], Ints], error: int) -> list[Ints]:
    """Colour, shine and the lit image. `read` gets the terms that predict each, and its step."""
    channels: list[Ints] = []

    def add(terms: list[Floats], step: int = 2 * error + 1) -> Ints:
        channels.append(np.clip(read(len(channels), terms, step), 0, 255))
        return channels[-1]

    first = from_levels(add([]))
    second = from_levels(add([one := np.ones_like(first), first]))
    third = from_levels(add([one, first, second, first * first, first * second, second * second]))
    # Highlights count half in a comparison.
    shine = from_levels(add([], 4 * error + 1))
    # The light that a surface takes in one channel, it takes in all.
    lit = from_levels(add([first, shine, one]))
    shading = (lit - shine) / (first + _DARK)
    next_lit = from_levels(add([second * shading, shading, shine, second, lit]))
    add([third * shading, shading, shine, third, lit, next_lit, second * shading])
    return channels


def _fitted(terms: list[Floats], levels: Bytes) -> Floats:
    if not terms:
        return np.zeros(0)
    light = from_levels(levels).astype(np.float64)
    # An error in the dark takes up more levels.
    scale = 1 / np.sqrt(light + _DARK)
    rows = np.array(terms) * scale
    # Flat paint makes the terms repeat each other.
    return np.linalg.solve(rows @ rows.T + 1e-4 * np.eye(len(terms)), rows @ (light * scale))


def _predicted(terms: list[Floats], weights: Floats) -> Ints:
    light = sum(
        (term * weight for term, weight in zip(terms, weights, strict=False)), np.zeros(1, np.float32)
    )
    return to_levels(light).astype(np.int16)


class _Guide:
    """Which of its neighbours each pixel has been most like so far. The count of pixels stands for none."""

    def __init__(self, covered: Bools) -> None:
        padded = np.pad(covered, ((0, 0), (1, 0), (1, 1)))
        places = np.flatnonzero(padded)
        indices = np.full(padded.size, len(places))
        indices[places] = np.arange(len(places))
        self._neighbours = np.stack([indices.take(places + r * padded.shape[2] + c) for r, c in _NEIGHBOURS])
        # The two lowest bits of a gap say which neighbour it is.
        self._gaps = (self._neighbours == len(places)) * np.int16(2**14) + np.arange(4, dtype=np.int16)[
            :, None
        ]
        self._choose()

    def add(self, channel: int, steps: Ints) -> None:
        """`steps` end with one for no neighbour."""
        if channel in _GUIDING and steps.any():
            self._gaps += np.abs(steps.take(self._neighbours) - steps[:-1]).view(np.uint8) * np.int16(4)
            self._choose()

    def _choose(self) -> None:
        """Pixels that are about as sure of their neighbour lie together, where one code serves them."""
        best = self._gaps.min(axis=0)
        self.order = np.argsort(np.minimum(best >> 2, 7).astype(np.uint8), kind="stable")
        self.parents = self._neighbours.ravel().take(
            (best & 3).take(self.order).astype(np.intp) * len(best) + self.order
        )
