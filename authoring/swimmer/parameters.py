"""The 33 parameters, in the order and with the ranges of the paper's Table 1. The defaults are our own."""

import dataclasses

from ...core.lazy_dataclass import dataclass
from ..tuning.parameter_space import Parameter

TICKS_A_SECOND = 90
"""The paper's fixed rate. A "chance" of 900 is one in 900 at each tick: every 10 s, on average."""


def _ranged(default: float, low: float, high: float, step: float, group: str, meaning: str) -> float:
    facts = {"min": low, "max": high, "step": step, "group": group, "meaning": meaning}
    return dataclasses.field(default=default, metadata=facts)


def _chance(default: float, low: float, high: float, group: str, event: str) -> float:
    meaning = f"Mean wait until it {event}, in 90ths of a second. Higher is rarer"
    return _ranged(default, low, high, 1, group, meaning)


@dataclass(frozen=True)
class SwimSettings:
    """Where a minimum exceeds its maximum, the two change places."""

    barrel_roll_chance: float = _chance(900, 100, 1500, "Barrel Rolls", "rolls over")
    barrel_roll_speed_range_max: float = _ranged(280, 100, 600, 1, "Barrel Rolls", "Fastest roll, in °/s")
    barrel_roll_speed_range_min: float = _ranged(170, 100, 600, 1, "Barrel Rolls", "Slowest roll, in °/s")
    chattering_speed_max: float = _ranged(28, 1, 50, 0.1, "Chatter", "Fastest beat of the jaw, in radians/s")
    chattering_speed_min: float = _ranged(14, 1, 50, 0.1, "Chatter", "Slowest beat of the jaw, in radians/s")
    change_time: float = _ranged(
        5, 1, 10, 0.01, "Steering", "Seconds until it picks a new goal and new waves"
    )
    default_rotate_to_target_speed: float = _ranged(
        1.6, 0, 10, 0.01, "Steering", "How keenly it corrects its heading, per second"
    )
    default_speed: float = _ranged(1.8, 0, 5, 0.01, "Speed", "Cruising speed, in m/s")
    default_turn_speed: float = _ranged(1.0, 0, 5, 0.01, "Steering", "Fastest turn, in radians/s")
    fastest_speed: float = _ranged(3.6, 0, 5, 0.01, "Speed", "The most that a tail kick reaches, in m/s")
    acceleration: float = _ranged(2.5, 0, 10, 0.01, "Speed", "Gain of speed during a tail kick, in m/s²")
    speed_decay: float = _ranged(0.6, 0, 1, 0.01, "Speed", "How fast a kick's speed fades, per second")
    speed_change_chance: float = _chance(320, 0, 500, "Speed", "kicks its tail")
    faithfulness: float = _chance(550, 0, 1000, "Viewer", "loses interest in the viewer")
    friendliness: float = _chance(500, 0, 1000, "Viewer", "heads for the viewer")
    near_player_distance: float = _ranged(5, 0, 8, 0.01, "Viewer", "Where it starts to slow down, in metres")
    near_player_min_distance: float = _ranged(2.4, 0, 3, 0.01, "Viewer", "The gap that it keeps, in metres")
    near_player_speed: float = _ranged(
        0.9, 0, 5, 0.01, "Viewer", "Speed beside the viewer, in m/s; at most the default speed"
    )
    near_player_repulse_force: float = _ranged(
        0.6, 0, 1, 0.01, "Viewer", "How firmly it is pushed out of that gap"
    )
    mouth_open_chance: float = _chance(450, 0, 1000, "Chatter", "chatters")
    mouth_open_time_range_min: float = _ranged(0.5, 0, 2, 0.01, "Chatter", "Shortest chatter, in seconds")
    mouth_open_time_range_max: float = _ranged(1.3, 0, 2, 0.01, "Chatter", "Longest chatter, in seconds")
    swim_amplitude_max_x: float = _ranged(36, 0, 100, 1, "Waves", "Strongest wave of pitch, in °/s")
    swim_amplitude_min_x: float = _ranged(18, 0, 100, 1, "Waves", "Weakest wave of pitch, in °/s")
    swim_amplitude_max_y: float = _ranged(28, 0, 150, 1, "Waves", "Strongest wave of yaw and roll, in °/s")
    swim_amplitude_min_y: float = _ranged(8, 0, 150, 1, "Waves", "Weakest wave of yaw and roll, in °/s")
    swim_frequency_max_x: float = _ranged(4, 0, 10, 0.01, "Waves", "Fastest wave of pitch, in radians/s")
    swim_frequency_min_x: float = _ranged(2, 0, 10, 0.01, "Waves", "Slowest wave of pitch, in radians/s")
    swim_frequency_max_y: float = _ranged(1.8, 0, 10, 0.01, "Waves", "Fastest wave of yaw, in radians/s")
    swim_frequency_min_y: float = _ranged(0.7, 0, 10, 0.01, "Waves", "Slowest wave of yaw, in radians/s")
    tail_max_amplitude: float = _ranged(95, 0, 120, 1, "Tail", "Sweep of the flukes in a kick, in degrees")
    tail_rest_amplitude: float = _ranged(52, 0, 120, 1, "Tail", "Sweep of the flukes at rest, in degrees")
    tail_amplitude_decay: float = _ranged(25, 0, 50, 0.1, "Tail", "How fast a kick's sweep fades, in °/s")


FACTS = {field.name: field.metadata for field in dataclasses.fields(SwimSettings)}
PARAMETERS = tuple(
    Parameter(
        name,
        float(facts["min"]),
        float(facts["max"]),
        float(facts["step"]),
        float(getattr(SwimSettings, name)),
        at_most="default_speed" if name == "near_player_speed" else "",
    )
    for name, facts in FACTS.items()
)
