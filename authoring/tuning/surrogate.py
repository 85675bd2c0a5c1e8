"""A model of what the raters like, fitted to every rating and pick, and the candidates that it suggests.

Liking is a Gaussian process: a smooth curve for each parameter, plus a term for each pair that may interact.
People care about few of the parameters, and one rating says little, so most of the work is finding which
matter. Each curve's prior variance follows the evidence for it, as in sparse Bayesian learning.
A pick has Luce's likelihood, a softmax of the likings on show, which Laplace's method turns into ratings.
"""

import functools
import itertools
from collections.abc import Sequence

import numpy as np
from numpy.polynomial import legendre

from ...core.geometry.arrays import Floats, Ints
from .parameter_space import Space

# A curve is a sum of Legendre polynomials of degree 1 to 4: their shares of its variance.
_SHAPE = np.array([0.58, 0.35, 0.055, 0.015])
# Most things are liked best somewhere in between, so a curve that matters is expected to arch.
_ARCH = np.array([0.0, -0.65, 0.0, 0.0])
_DEGREES = len(_SHAPE)
# The variances, in squared points of rating, that a curve or a pair may have.
_LEVELS = np.array([0.001, 0.03, 0.1, 0.35, 1.5])
# A very strong effect is as likely a slope as an arch.
_ARCH_HEIGHTS = np.sqrt(np.minimum(_LEVELS, 0.15))
_PAIR_LEVELS = np.array([0.0002, 0.015, 0.06])
_EXPECTED_TO_MATTER = 8
MAX_PAIRED = 14
_CHOICES = 33
_SWEEPS, MAX_PASSES = 3, 16
_PAIR_CHANCE = 0.25
"""That two parameters interact, if both matter."""
_BOLDNESS = 0.4
"""How much of its own uncertainty a suggestion acts on. 1 would be Thompson sampling."""
_HEAT, _HEAT_HALVED_AFTER = 0.06, 60
"""Points of rating that a suggestion gives away for variety, and after how many ratings that halves."""
_MIDDLING = 2.5
_PICK_SCATTER = 0.45
"""The softmax's scale, in points of rating."""
_OTHER_SHAPE_CHANCE, _PROVEN_PAIR = 1e-4, 0.04
_LINEUP_HEAT, _LINEUP_REACH = 0.6, 0.6
"""A lineup's spread: in points of rating, and at most in shares of a lone parameter's range."""
_LINEUP_HALVED_AFTER = 5
"""Picks for each parameter."""


def _curves(shares: Floats) -> Floats:
    """Each of unit variance over the range."""
    scale: Floats = np.sqrt(2 * np.arange(1, _DEGREES + 1) + 1)
    curves: Floats = legendre.legvander(2 * shares - 1, _DEGREES)  # type: ignore[no-untyped-call]
    return curves[..., 1:] * scale


@functools.cache
def _humps() -> Floats:
    """The weights of curves with one ideal value: anywhere in the range, narrow or wide, mild or keen."""
    shares = np.linspace(0, 1, 101)
    humps = [
        keenness * width**2 * np.exp(-(((shares - ideal) / width) ** 2))
        for ideal, width, keenness in itertools.product(shares[::2], (0.3, 0.45, 1), (1.5, 3, 6))
    ]
    terms = np.column_stack([_curves(shares), np.ones_like(shares)])
    weights: Floats = np.linalg.lstsq(terms, np.transpose(humps), rcond=None)[0][:-1].T
    return weights


def _as_ratings(shown: Floats, sizes: Ints, likings: Floats, noise: float) -> tuple[Floats, Floats]:
    """Features and values that say what the picks do, near `likings`, with a rating's noise."""
    firsts, pick = sizes.cumsum() - sizes, np.repeat(np.arange(len(sizes)), sizes)
    odds = np.exp((likings - np.maximum.reduceat(likings, firsts)[pick]) / _PICK_SCATTER) + 1e-3
    chances = odds / np.add.reduceat(odds, firsts)[pick]
    both = np.column_stack([shown, likings])
    both -= np.add.reduceat(chances[:, None] * both, firsts)[pick]
    both *= np.sqrt(noise * chances)[:, None] / _PICK_SCATTER
    surprises = np.isin(np.arange(len(pick)), firsts) - chances
    return both[:, :-1], both[:, -1] + surprises * np.sqrt(noise / chances)


class Surrogate:
    def __init__(self, space: Space) -> None:
        self._space = space
        share = min(_EXPECTED_TO_MATTER / len(space), 0.8)
        self._prior = np.array([1 - share, 0.38 * share, 0.38 * share, 0.18 * share, 0.06 * share])
        self._belief = np.tile(self._prior, (len(space), 1))
        self._pair_variance = np.full((len(space), len(space)), _PAIR_LEVELS[0])
        self._noise = 0.7
        self._choices = space.choices(_CHOICES)
        self._choice_curves = _curves(self._choices)
        self._is_fitted = False
        self.answers_seen = 0
        self._expect()
        self._weights: Floats = self._expected
        self._taste = self._weights
        """The weights that recommendations follow."""

    @property
    def relevance(self) -> Floats:
        """For each parameter, the probability that the raters care about it."""
        relevance: Floats = 1 - self._belief[:, 0]
        return relevance

    def learn(self, rated: Floats, ratings: Floats, picks: Sequence[Floats] = ()) -> None:
        """From all the answers so far. It goes on from what it believed, so one more answer is one pass.

        A pick is the candidates that were shown, with the chosen one first.
        """
        curves = _curves(self._space.shares(np.vstack([rated, *picks])))
        sizes = np.array([len(pick) for pick in picks], int)
        for _ in range(min(len(ratings) + len(picks) - self.answers_seen, MAX_PASSES)):
            likings = np.zeros(sizes.sum())
            if self._is_fitted:
                likings = self._features(curves[len(ratings) :]) @ self._weights
                self._reweigh()
            self._fit(curves, ratings, sizes, likings)
        self.answers_seen = len(ratings) + len(picks)
        self._taste = self._with_ideal_values() if picks else self._weights

    def predict(self, candidates: Floats) -> Floats:
        return self._features(_curves(self._space.shares(candidates))) @ self._taste + _MIDDLING

    def suggest(self, rng: np.random.Generator, variety: float = 1.0) -> Floats:
        """Likely to be liked, and varied wherever the model is unsure or the raters seem not to care."""
        spread = np.sqrt(self._variance)
        prior = rng.standard_normal(len(spread)) * spread
        noise = rng.standard_normal(len(self._root)) * np.sqrt(self._noise)
        doubt = prior - self._variance * (self._whitened.T @ (self._whitened @ prior + self._whiten(noise)))
        heat = variety * _HEAT * _HEAT_HALVED_AFTER / (_HEAT_HALVED_AFTER + self.answers_seen)
        return self._climb(self._weights + _BOLDNESS * doubt, [heat] * _SWEEPS, rng)

    def lineup(self, count: int, rng: np.random.Generator) -> Floats:
        """Candidates to pick from: a Latin hypercube around the peak.

        A pick only tells which way is up, so the candidates lie on all sides, where liking begins to fall.
        """
        space = self._space
        peak = space.shares(self._climb(self._taste, [0.01, 0], rng))
        alone, together = self._terms(self._taste)
        scores = alone + (together @ _curves(peak)[:, 0] * self._choice_curves[:, :, 0]).T
        heat = _LINEUP_HEAT / (1 + self.answers_seen / (_LINEUP_HALVED_AFTER * len(space)))
        # Misses add up, and nobody can tell which of several awful candidates is best.
        reach = _LINEUP_REACH * len(space) ** -0.25
        scores = scores / heat - ((self._choices - peak).T / reach) ** 2 / 2
        chances = np.exp(scores - scores.max(axis=1, keepdims=True)) + 1e-9
        below = (chances.cumsum(axis=1) - chances / 2) / chances.sum(axis=1, keepdims=True)
        strata = np.array([rng.permutation(count) + rng.uniform(0.25, 0.75, count) for _ in below]) / count
        # Two levels measure a slope best, but candidates with few parameters would then look alike.
        strata += (0.5 + 0.33 * np.sign(strata - 0.5) - strata) * (1 - len(space) ** -0.35)
        return space.at(np.transpose([*map(np.interp, strata, below, self._choices.T)]))

    def best(self) -> Floats:
        rng = np.random.default_rng(0)
        peaks = np.array([self._climb(self._taste, [0.05, 0.01, 0.002, 0, 0], rng) for _ in range(6)])
        peak: Floats = peaks[self.predict(peaks).argmax()]
        return peak

    def _features(self, curves: Floats) -> Floats:
        slopes = curves[:, :, 0]
        pairs = slopes[:, self._pairs[:, 0]] * slopes[:, self._pairs[:, 1]]
        return np.hstack(
            [curves.reshape(len(curves), _DEGREES * len(self._space)), pairs, np.ones((len(curves), 1))]
        )

    def _expect(self) -> None:
        """The prior of each weight."""
        leaders = np.sort(np.argsort(-self.relevance, kind="stable")[:MAX_PAIRED])
        self._pairs: Ints = np.array(list(itertools.combinations(leaders, 2)), int).reshape(-1, 2)
        own = np.outer(self._belief @ _LEVELS, _SHAPE)
        self._variance = np.concatenate([own.ravel(), self._pair_variance[tuple(self._pairs.T)], [2.0]])
        self._expected = np.zeros(len(self._variance))
        self._expected[: own.size] = np.outer(self._belief @ _ARCH_HEIGHTS, _ARCH).ravel()

    def _fit(self, curves: Floats, ratings: Floats, sizes: Ints, likings: Floats) -> None:
        from sklearn import config_context
        from sklearn.gaussian_process import GaussianProcessRegressor
        from sklearn.gaussian_process.kernels import DotProduct

        self._expect()
        features, shown = np.split(self._features(curves), [len(ratings)])
        contrasts, gaps = _as_ratings(shown, sizes, likings, self._noise)
        rows = np.vstack([features, contrasts])
        surprises = np.concatenate([ratings - _MIDDLING, gaps]) - rows @ self._expected
        if len(rows) > rows.shape[1]:
            # These few rows say exactly what all the ratings do, so a crowd's thousands stay cheap.
            reduced = np.asarray(np.linalg.qr(np.column_stack([rows, surprises]), mode="r"))
            rows, surprises = reduced[:, :-1], reduced[:, -1]
        process = GaussianProcessRegressor(DotProduct(0, "fixed"), alpha=self._noise, optimizer=None)
        with config_context(assume_finite=True, skip_parameter_validation=True):
            process.fit(rows * np.sqrt(self._variance), surprises)
        self._root, self._is_fitted = process.L_, True
        self._whitened = self._whiten(rows)
        self._pull = rows.T @ process.alpha_
        self._weights = self._expected + self._variance * self._pull
        misfit = np.sum((ratings - _MIDDLING - features @ self._weights) ** 2)
        explained = self._variance @ np.sum(self._whitened**2, axis=0)
        # As if ten ratings had already shown the usual scatter.
        self._next_noise = float((misfit + 10 * 0.6) / (max(len(ratings) - explained, 0) + 10))

    def _whiten(self, columns: Floats) -> Floats:
        from scipy.linalg import solve_triangular

        whitened: Floats = solve_triangular(self._root, columns, lower=True, check_finite=False)
        return whitened

    def _reweigh(self) -> None:
        """How well each level of variance would explain what all the other terms leave unexplained."""
        count = len(self._space)
        own, paired = slice(count * _DEGREES), slice(count * _DEGREES, -1)
        evidence = self._evidence(own, _DEGREES, np.outer(_LEVELS, _SHAPE), np.outer(_ARCH_HEIGHTS, _ARCH))
        support = np.zeros(count)
        if len(self._pairs):
            of_pairs = self._evidence(paired, 1, _PAIR_LEVELS[:, None], np.zeros((len(_PAIR_LEVELS), 1)))
            odds = np.exp(np.minimum(of_pairs - of_pairs[:, :1], 30))
            gain = odds[:, 1:].mean(axis=1)
            ends = self.relevance[self._pairs]
            chance = _PAIR_CHANCE * ends.prod(axis=1, keepdims=True)
            belief = odds * np.hstack([1 - chance, chance / 2, chance / 2])
            self._pair_variance[tuple(self._pairs.T)] = belief @ _PAIR_LEVELS / belief.sum(axis=1)
            # A parameter also matters if it only acts together with another.
            np.add.at(support, self._pairs, np.log1p(_PAIR_CHANCE * ends[:, ::-1] * (gain[:, None] - 1)))
        evidence[:, 1:] += support[:, None]
        belief = self._prior * np.exp(evidence - evidence.max(axis=1, keepdims=True))
        # Half a step, because all terms move at once and would overshoot together.
        self._belief = (self._belief + belief / belief.sum(axis=1, keepdims=True)) / 2
        self._noise = self._next_noise

    def _with_ideal_values(self) -> Floats:
        """Picks show slopes but hardly how a curve bends, so each is taken to be a hump, or else flat.

        This is Coombs's ideal point model. Enough picks overrule it, in favour of the curve as it was fitted.
        """
        own, humps = slice(len(self._space) * _DEGREES), _humps()
        precision, pull = self._left_out(own, _DEGREES)
        fitted = self._weights[own].reshape(-1, 1, _DEGREES)
        shapes = np.hstack([0 * fitted, fitted, humps + 0 * fitted])
        fit = np.sum(shapes * (pull.transpose(0, 2, 1) - shapes @ precision / 2), axis=2)
        prior = np.array(
            [self._prior[0], _OTHER_SHAPE_CHANCE, *[(1 - self._prior[0]) / len(humps)] * len(humps)]
        )
        chances = prior * np.exp(fit - fit.max(axis=1, keepdims=True))
        curves = np.einsum("ps,psd->pd", chances / chances.sum(axis=1, keepdims=True), shapes)
        # A doubtful pair would drive the parameters whose curves are flat into a corner.
        is_proven = self._variance[own.stop :] > _PROVEN_PAIR
        return np.concatenate([curves.ravel(), self._weights[own.stop :] * is_proven])

    def _left_out(self, columns: slice, size: int) -> tuple[Floats, Floats]:
        """What the answers alone say of each term: a precision, and its product with the mean."""
        whitened = self._whitened[:, columns].T.reshape(-1, size, len(self._whitened))
        overlap = whitened @ whitened.transpose(0, 2, 1)
        without = np.linalg.inv(np.eye(size) - overlap * self._variance[columns].reshape(-1, 1, size))
        precision = np.asarray(without @ overlap, float)
        pull = without @ self._pull[columns].reshape(-1, size, 1)
        pull += precision @ self._expected[columns].reshape(-1, size, 1)
        return precision, pull

    def _evidence(self, columns: slice, size: int, variances: Floats, means: Floats) -> Floats:
        """(terms, levels) log likelihoods, for terms of `size` columns that are each left out in turn."""
        precision, pull = self._left_out(columns, size)
        precision, pull, mean = precision[:, None], pull[:, None], means[None, :, :, None]
        rest = pull - precision @ mean
        widened = np.eye(size) + precision * variances[None, :, None, :]
        shift = variances[None, :, :, None] * np.linalg.solve(widened, rest)
        fit = np.sum(mean * (pull + rest) + rest * shift, axis=(2, 3))
        evidence: Floats = (fit - np.linalg.slogdet(widened)[1]) / 2
        return evidence

    def _terms(self, weights: Floats) -> tuple[Floats, Floats]:
        """The liking of each parameter's choices by itself, and the weight of each pair."""
        count = len(self._space)
        alone = np.einsum("cpd,pd->pc", self._choice_curves, weights[: count * _DEGREES].reshape(count, -1))
        together = np.zeros((count, count))
        together[tuple(self._pairs.T)] = weights[count * _DEGREES : -1]
        return alone, together + together.T

    def _climb(self, weights: Floats, heats: list[float], rng: np.random.Generator) -> Floats:
        """Gibbs sampling of exp(liking / heat), one parameter at a time."""
        space, count = self._space, len(self._space)
        alone, together = self._terms(weights)
        slopes, values = self._choice_curves[:, :, 0].T, (space.low + self._choices * space.span).T
        chosen, now = np.zeros(count, int), np.zeros(count)
        for heat in heats:
            scores = alone + heat * rng.gumbel(size=alone.shape)
            for column in rng.permutation(count):
                chosen[column] = (scores[column] + together[column] @ now * slopes[column]).argmax()
                now[column] = slopes[column, chosen[column]]
            for low, high in space.caps + space.pairs:
                # Chosen as a pair: one at a time, each would hold the other back.
                first, second = (scores[c] + together[c] @ now * slopes[c] for c in (low, high))
                both = np.where(values[low, :, None] <= values[high], first[:, None] + second, -np.inf)
                chosen[low], chosen[high] = np.unravel_index(both.argmax(), both.shape)
                now[[low, high]] = slopes[[low, high], chosen[[low, high]]]
        shares = self._choices[chosen, np.arange(count)]
        return space.at(shares + (heats[-1] > 0) * rng.uniform(-0.5, 0.5, count) / (_CHOICES - 1))
