"""Follows a performer from frame to frame: whether they fly, how hard, and which way they lean."""

import math
from collections import deque
from statistics import fmean

import numpy as np

from ...core.geometry.arrays import Bytes
from .differencing import HEIGHT, WIDTH, Differencer, reduce
from .flight_controls import Activity, Controls, eased
from .sway import Sway
from .wings import WingFinder, Wings

# The thesis asks for half the picture's width in moving pixels, which a distant performer never reaches.
_STILL_PIXELS = WIDTH // 6
_FULL_SWEEP_PER_SECOND = math.radians(560)
_BEAT_PER_SECOND = math.radians(80)
MAX_FIRST_LEAN = math.radians(42)
_LEAN_SECONDS, _THRUST_SECONDS, _HANDS_SECONDS = 0.04, 0.18, 0.6
_MEMORY_SECONDS, _GESTURE_SECONDS, _BREAK_SECONDS = 0.7, 0.2, 1.0
MIN_TRAVEL = 0.09
"""How far the hands must have risen or sunk before it is flapping, in reaches."""
_HANGING_ROW = 2 * HEIGHT / 3
"""Below it are the hands of someone who stands close, on their way to or from a gesture."""
MIN_TURN, MIN_ELBOW_TURN = 0.1, 0.5
MAX_INNER_SHARE, MAX_LEG_MOTION = 0.19, 0.035


class Vision:
    """Each answer is made from the newest frame and earlier ones, so it is never more than a frame late."""

    def __init__(self) -> None:
        self.activity = Activity.STILL
        self.small: Bytes = np.zeros((HEIGHT, WIDTH, 3), np.uint8)
        self.moving: Bytes = np.zeros((HEIGHT, WIDTH), np.uint8)
        self.aspect = WIDTH / HEIGHT
        self.wings: Wings | None = None
        self._differencer = Differencer()
        self._finder = WingFinder()
        self._sway = Sway()
        self._controls = Controls()
        self._recent: deque[tuple[float, Wings]] = deque()
        self._clear_at = self._flapped_at = -math.inf
        self._mid_flap = self._reach = 0.0
        self._strokes: set[bool] = set()
        """Whether each stroke of this flight went down."""

    @property
    def is_flying(self) -> bool:
        return self._controls.flying

    def see(self, time: float, picture: Bytes, mirror: bool = False) -> Controls:
        """`picture` has three channels and any size."""
        small = reduce(picture)
        self.small = small[:, ::-1].copy() if mirror else small
        self.aspect = picture.shape[1] / picture.shape[0]
        while self._recent and time - self._recent[0][0] > _MEMORY_SECONDS:
            self._recent.popleft()
        wings, seconds = self._look(time)
        last, self.wings = self._controls, wings
        if wings and self._is_flapping(time, wings, seconds):
            self._controls = self._steered(time, wings, seconds)
            self._flapped_at = time
        elif last.flying and time - self._flapped_at <= self._patience():
            self._controls = Controls(time, True, last.thrust, last.lean_degrees, hands=last.hands)
        else:
            side = -1 if mirror else 1
            if last.flying:
                self._sway.resume_from(side * last.lean_degrees)
            self._controls = Controls(time, sway_degrees=side * self._sway.see(time, picture))
            self._reach = 0.0
            if time - self._flapped_at > _BREAK_SECONDS:
                self._strokes.clear()
        if self._controls.flying:
            self.activity = Activity.FLYING
        return self._controls

    def _look(self, time: float) -> tuple[Wings | None, float]:
        change = self._differencer.moving(time, self.small)
        if change is None:
            self.activity, self.moving = Activity.DISTURBED, np.zeros_like(self.moving)
            return None, 0.0
        self.moving, seconds = change
        if np.count_nonzero(self.moving) < _STILL_PIXELS:
            self.activity = Activity.STILL
            return None, seconds
        self.activity = Activity.WALKING
        return self._finder.find(time, self.moving, self.aspect * HEIGHT / WIDTH, self._reach), seconds

    def _is_flapping(self, time: float, wings: Wings, seconds: float) -> bool:
        # Half as wide as before is one arm, taken for two.
        if wings.is_clear and wings.reach > 0.5 * self._reach:
            if self._shows_flap(wings, seconds):
                self._clear_at = time
                self._reach = max(wings.reach, eased(self._reach, wings.reach, time - self._controls.time))
            self._recent.append((time, wings))
        if self._controls.flying:
            # One arm may be hidden for a while.
            memory = _MEMORY_SECONDS * (1.8 if wings.is_clear else 0.7)
            if wings.is_clear and not self._has_flapped and _is_gesture(wings):
                memory = _GESTURE_SECONDS
            return time - self._clear_at < memory and wings.reach > 0.27 * self._reach
        # Someone who comes in at the picture's edge is a slanting streak at first.
        return self._clear_at == time and abs(wings.lean) < MAX_FIRST_LEAN

    @property
    def _has_flapped(self) -> bool:
        """Both up and down. From then on less is enough, because arms get blurred and hidden."""
        return len(self._strokes) == 2

    def _shows_flap(self, wings: Wings, seconds: float) -> bool:
        earlier = [seen for _, seen in self._recent]
        if not self._has_flapped and (wings.middle.imag > _HANGING_ROW or _is_jump([*earlier, wings])):
            return False
        moves = [(seen, travel) for seen in earlier if (travel := _travel(seen, wings))]
        strokes = {travel > 0 for seen, travel in moves if _is_stroke(seen, wings, travel)}
        self._strokes |= strokes
        if (
            moves
            and not self._strokes
            and all(_turn(seen, wings, way) < -MIN_ELBOW_TURN for seen, way in moves)
        ):
            # Two level forearms pass for wings, until they move.
            self._clear_at = -math.inf
            return False
        is_beat = wings.is_certain and wings.inner_share < 0.05 and wings.sweep / seconds > _BEAT_PER_SECOND
        return is_beat or bool(strokes) or (self._has_flapped and (bool(moves) or not _is_gesture(wings)))

    def _patience(self) -> float:
        """Arms stand still where they turn, and slow arms for longer."""
        if self.activity is Activity.DISTURBED:
            return 0.35
        is_still = self.activity is Activity.STILL
        slowest, fastest = 0.21 if is_still else 0.3, 0.2 if self._has_flapped and not is_still else 0.12
        return float(np.interp(self._controls.thrust, (0.15, 0.45), (slowest, fastest)))

    def _steered(self, time: float, wings: Wings, seconds: float) -> Controls:
        last, height = self._controls, wings.middle.imag
        thrust, lean = math.tanh(wings.sweep / seconds / _FULL_SWEEP_PER_SECOND), math.degrees(wings.lean)
        if last.flying:
            elapsed = time - last.time
            thrust = eased(last.thrust, thrust, elapsed / _THRUST_SECONDS)
            trust = wings.likeness**4 * min(1.0, wings.reach / (0.7 * self._reach)) ** 8
            lean = eased(last.lean_degrees, lean, trust * elapsed / _LEAN_SECONDS)
            self._mid_flap = eased(self._mid_flap, height, elapsed / _HANDS_SECONDS)
        else:
            self._mid_flap = height
        hands = min(max((self._mid_flap - height) / (0.3 * wings.reach), -1.0), 1.0)
        return Controls(time, True, thrust, lean, hands=hands)


def _travel(before: Wings, now: Wings) -> float:
    """How far down the body both arms went, in reaches. 0 unless they went together and the body stayed."""
    left, right = (
        (b - a) / now.shoulders / now.reach for a, b in ((before.left, now.left), (before.right, now.right))
    )
    less, more = sorted((abs(left.imag), abs(right.imag)))
    is_together = left.imag * right.imag > 0 and less > 0.55 * more
    is_same_size = 0.65 < before.reach / now.reach < 1 / 0.65
    is_far = MIN_TRAVEL + abs(left.real + right.real) / 2 < less < 1.3
    return math.copysign(less, left.imag) if is_together and is_same_size and is_far else 0.0


def _turn(before: Wings, now: Wings, travel: float) -> float:
    """Positive if the outer ends lead, as wings turn about the shoulders. Gestures turn about the elbows."""
    return (now.droop - before.droop) * math.copysign(1, travel)


def _is_stroke(before: Wings, now: Wings, travel: float) -> bool:
    is_turned = _turn(before, now, travel) > max(MIN_TURN, 0.7 * abs(travel))
    return is_turned and max(before.likeness, now.likeness) > 0.85 and not _is_gesture(before, now)


def _is_gesture(*seen: Wings) -> bool:
    """Hands before the chest. A flapper who bobs moves there too, but alike on both sides."""
    is_inside = fmean(wings.inner_share for wings in seen) > MAX_INNER_SHARE
    return is_inside and fmean(wings.likeness for wings in seen) < 0.93


def _is_jump(seen: list[Wings]) -> bool:
    """The arms of a jumping jack are perfect wings. One frame, such as a step into place, is not enough."""
    return fmean(min(wings.legs, 3 * MAX_LEG_MOTION) for wings in seen) > MAX_LEG_MOTION
