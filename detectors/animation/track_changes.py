"""animation.changed: a shot that does not play as it was approved."""

from collections.abc import Iterator

import numpy as np

from ...core.animation.animation_change import AnimationChange
from ...core.animation.track_comparison import Aspect, TrackDeviation
from ...core.animation.tracks import DRAWING, SCENE, Holder, Quantity, SubjectRole, varies
from ...core.findings import Finding, Illustration, Severity, as_vector
from ...core.geometry.arrays import Floats, box_corners, lengths, nearest_rotation, normalized, spread_over
from ...core.lazy_dataclass import dataclass
from ...core.settings import setting
from ...core.spans import Spans, from_zero
from ...core.wording import Units, count, listed, number
from ..baseline.change_causes import APPROVE_OBJECT
from ..registry import check

MAX_PATH_POINTS, MAX_PATHS = 400, 8
_OF = {Holder.WORLD: "the world", Holder.WORLD_NODES: "the world", Holder.COMPOSITOR: "the compositor"}


@dataclass(frozen=True)
class AnimationSettings:
    tolerance: float = setting(0.001, "How far an object may be off its path, as a share of its diagonal")
    value_tolerance: float = setting(0.02, "How far an animated brightness or colour may be off, as a share")


@check("animation.changed", severity=Severity.ERROR)
def find_animation_changes(change: AnimationChange, settings: AnimationSettings) -> Iterator[Finding]:
    """At some frame a place, a visibility, an animated value or the active camera is not as approved.

    Every frame is compared by its result, so a baked constraint, a pushed-down action or redundant keys
    are no change. One edit is one finding, on what was edited, with all that follows it.
    """
    main, units, deviations = change.deviations[0], change.units, change.deviations
    runs = [run for deviation in deviations for run in deviation.runs]
    related = tuple(name for name in change.names if name != change.edited)
    others = [what_differs(d) for d in deviations if d.name == main.name and d is not main]
    sentences = [_describe(main, "It" if main.name == change.edited else f"'{main.name}'", units)]
    sentences += [f"Its {listed(list(dict.fromkeys(others)))} changed too."] if others else []
    if more := len({deviation.name for deviation in deviations} - {main.name, SCENE}):
        sentences.append(f"It changes {count(more, 'other object')} too.")
    if any(first <= change.approved_frame <= last for first, last in runs):
        sentences.append(f"That includes the approved frame, {change.approved_frame}.")
    measures = {"first_frame": float(min(runs)[0]), "last_frame": float(max(last for _, last in runs))}
    places = [deviation for deviation in deviations if deviation.aspect is Aspect.PLACE]
    if places:
        distance, angle, _ = _offsets(places[0])
        measures |= {"distance_m": units.metres(distance), "angle_degrees": angle}
    yield Finding(
        change.edited or None,
        " ".join(sentences),
        "; ".join(change.causes[:2]) or "something that moves it changed",
        "Restore its animation from the approved revision.",
        if_meant=APPROVE_OBJECT if change.edited else "If the change is meant, approve the scene.",
        related=related,
        location=as_vector(path_of(places[0], places[0].now)[places[0].worst]) if places else None,
        frame=main.frames[main.worst],
        measures=measures,
        differences=change.differences,
        topic=change.topic,
        spans=_spans(deviations, units),
        illustration=_paths(places[:MAX_PATHS]) if places else None,
    )


def what_differs(deviation: TrackDeviation) -> str:
    if channel := deviation.channel:
        whose = f"'{channel.block}'" if channel.block else _OF.get(channel.holder)
        return f"{channel.label} of {whose}" if whose else channel.label
    return {Aspect.PLACE: "path", Aspect.VISIBILITY: "visibility"}.get(deviation.aspect, "active camera")


def path_of(place: TrackDeviation, matrices: Floats) -> Floats:
    """That of its middle, or of a corner or its line of sight where the middle hardly tells."""
    assert place.box is not None
    points = np.array([(0.0, 0, 0), (0, 0, -1), (1, 0, 0)])
    if place.role in (SubjectRole.SURFACE, SubjectRole.HELPER):
        points = np.vstack([place.box.mean(axis=0), box_corners(place.box)])
    step = (place.now - place.approved)[place.worst]
    gaps = lengths(points @ step[:3, :3].T + step[:3, 3])
    point = points[int((gaps >= 0.25 * gaps.max()).argmax())]
    return np.asarray(matrices[:, :3, :3] @ point + matrices[:, :3, 3])


def _describe(deviation: TrackDeviation, who: str, units: Units) -> str:
    worst, when = deviation.worst, _when(deviation)
    at = "" if when.startswith("at frame ") else f" at frame {deviation.frames[worst]}"
    old, new = deviation.approved[worst], deviation.now[worst]
    if deviation.aspect is Aspect.CUT:
        before, now = (f"'{n}'" if (n := deviation.cameras[int(v[0])]) else "no camera" for v in (old, new))
        return f"The active camera differs {when}:{at} it is {now}, and was {before}."
    if deviation.aspect is Aspect.VISIBILITY:
        changed = deviation.now[deviation.excess > 1]
        if varies(changed):
            return f"{who} shows and hides at other frames than approved, {when}."
        now, before = ("shows", "was hidden") if new[0] else ("is hidden", "showed")
        return f"{who} {now} {when}, where it {before}."
    was_animated, is_animated = varies(deviation.approved), varies(np.nan_to_num(deviation.now))
    if deviation.aspect is Aspect.PLACE:
        distance, angle, scale = _offsets(deviation)
        parts = [units.length(distance)] * (distance > 1e-4 or (angle < 0.02 and abs(scale - 1) < 1e-3))
        parts += [f"{number(angle)}°"] * (angle >= 0.02) + [f"{number(abs(scale - 1) * 100)}% in size"] * (
            abs(scale - 1) >= 1e-3
        )
        state = "stood still, and now moves" if is_animated else "no longer moves"
        if was_animated == is_animated:
            return f"{who} is off its approved path {when}, by {listed(parts)}{at}."
        return f"{who} {state}: it is out of place {when}, by {listed(parts)}{at}."
    assert deviation.channel
    what = what_differs(deviation) + f" of {who}" * (
        who != "It" and not deviation.topic and bool(deviation.name)
    )
    if deviation.channel == DRAWING:
        return f"{who} shows another drawing {when}."
    if np.isnan(new).any():
        return f"{what} was animated {when}, and no longer has any effect."
    state = (
        "differs"
        if was_animated == is_animated
        else "is animated now"
        if is_animated
        else "is no longer animated"
    )
    state += "" if was_animated == is_animated else ", and differs"
    if deviation.channel.quantity is Quantity.CHOICE:
        values = f":{at} it is {'on' if new[0] else 'off'}" if max(old[0], new[0]) <= 1 else ""
        return f"{what} {state} {when}{values}."
    before, now = (
        ", ".join(number(round(v, 4) + 0.0) for v in row[: 3 if row[3:].tolist() == [1] else None])
        for row in (old, new)
    )
    before, now = (f"({text})" if len(old) > 1 else text for text in (before, now))
    return f"{what} {state} {when}:{at} it is {now}, and was {before}."


def _when(deviation: TrackDeviation) -> str:
    runs = deviation.runs
    if len(runs) > 3:
        return f"on {count(int((deviation.excess > 1).sum()), 'frame')} from {runs[0][0]} to {runs[-1][1]}"
    if len(runs) == 1:
        return (
            "at frame {}".format(*runs[0])
            if runs[0][0] == runs[0][1]
            else "from frame {} to {}".format(*runs[0])
        )
    return (
        f"at frames {listed([str(first) if first == last else f'{first} to {last}' for first, last in runs])}"
    )


def _offsets(place: TrackDeviation) -> tuple[float, float, float]:
    """At the worst frame: the distance, the angle in degrees, and the ratio of the sizes."""
    assert place.box is not None
    old, new = place.approved[place.worst], place.now[place.worst]
    is_body = place.role in (SubjectRole.SURFACE, SubjectRole.HELPER)
    middle = np.append(place.box.mean(axis=0) * is_body, 1)
    before, now = (nearest_rotation(normalized(matrix[:3, :3].T).T) for matrix in (old, new))
    angle = 2 * np.arcsin(min(float(np.linalg.norm(now - before)) / 8**0.5, 1.0))
    ratios = (lengths(new[:3, :3].T) + 1e-9) / (lengths(old[:3, :3].T) + 1e-9)
    scale = (
        float(ratios[np.abs(np.log(ratios)).argmax()]) if is_body or place.role is SubjectRole.LIGHT else 1.0
    )
    return float(np.linalg.norm((new - old) @ middle)), float(np.degrees(angle)), min(scale, 1e3)


def _spans(deviations: tuple[TrackDeviation, ...], units: Units) -> Spans:
    spans: Spans = {}
    for deviation in deviations:
        is_off = deviation.excess > 1
        if deviation.aspect is Aspect.PLACE:
            steps = (path_of(deviation, deviation.now) - path_of(deviation, deviation.approved))[is_off]
            slack = 0.05 * units.metres(float(lengths(steps).max()))
            ends = zip(("x_m", "y_m", "z_m"), steps.T * units.metres_per_unit, strict=True)
            found = {axis: (min(row.min(), 0) - slack, max(row.max(), 0) + slack) for axis, row in ends}
            found |= from_zero(0.1, angle_degrees=_offsets(deviation)[1])
        else:
            steps = np.nan_to_num(deviation.now - deviation.approved, nan=1)[is_off]
            steps = np.sign(steps) if deviation.aspect is Aspect.CUT else steps
            label = deviation.channel.label if deviation.channel else deviation.aspect.value
            found = {"_".join(label.lower().split()): (min(steps.min(), 0), max(steps.max(), 0))}
        for name, (low, high) in (found | from_zero(frame_count=is_off.sum())).items():
            known = spans.get(name, (0.0, 0.0))
            spans[name] = min(known[0], float(low)), max(known[1], float(high))
    return spans


def _paths(places: list[TrackDeviation]) -> Illustration:
    def lines(place: TrackDeviation, matrices: Floats) -> Floats:
        # The ends of each stretch stay in, so that a pop of one frame is drawn.
        ends = (
            np.array([(first - 1, first, last, last + 1) for first, last in place.runs[:50]])
            - place.frames.start
        )
        kept = np.union1d(spread_over(len(matrices), MAX_PATH_POINTS), [place.worst, *ends.ravel()])
        points = path_of(place, matrices)[kept[(kept >= 0) & (kept < len(matrices))]]
        if varies(points):
            return np.stack([points[:-1], points[1:]], axis=1)
        # What stands still is marked by a cross.
        arms = np.eye(3) * 0.1 * lengths(path_of(place, place.now) - path_of(place, place.approved)).max()
        return np.stack([points[0] - arms, points[0] + arms], axis=1)

    return Illustration(
        ghost=np.concatenate([lines(place, place.approved) for place in places]).astype(np.float32),
        lines=np.concatenate([lines(place, place.now) for place in places]).astype(np.float32),
        shows_paths=True,
    )
