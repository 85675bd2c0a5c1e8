"""Tuft, the firebird chick who flies the course, and the fish and apples that are in the way."""

from mathutils import Matrix

from ..materials import Paint, linear_rgba
from ..model import Model
from ..shapes import at
from .rigging import BLUSH, FACING, INK, WHITE, attach, blob, cast, drive, drive_color, drive_size, drop

DOWN = Paint("Tuft Down", "#ff7a3d")
BELLY = Paint("Tuft Belly", "#fff1d0")
BEAK = Paint("Tuft Beak", "#ffc933", roughness=0.5)
FIRE = (
    Paint("Fire", "#ff4b2b", glow=1),
    Paint("Fire Middle", "#ff9d1f", glow=1),
    Paint("Fire Core", "#ffef7a", glow=1),
)
FIN = Paint("Fish Fin", "#ffd3ec")
STALK = Paint("Apple Stalk", "#6e452c")
LEAF = Paint("Leaf", "#3f9e58")

_FLAT = Matrix.Diagonal((1, 0.35, 1, 1))


def add_flyer(place: Matrix) -> None:
    body = Model("Tuft")
    blob(body, (0.9, 0.8, 0.88), DOWN, at(), rings=12)
    blob(body, (0.56, 0.4, 0.42), BELLY, at(0, -0.4, -0.34))
    body.lathe([(0.17, 0), (0.13, 0.14), (0, 0.32)], BEAK, at(0, -0.75, 0.06) @ FACING, 8, smooth=True)
    for side in (-1, 1):
        blob(body, (0.24, 0.14, 0.27), WHITE, at(0.31 * side, -0.64, 0.3, (-15, 0, 20 * side)))
        blob(body, (0.13, 0.08, 0.16), INK, at(0.29 * side, -0.75, 0.3))
        blob(body, (0.045, 0.03, 0.045), WHITE, at(0.29 * side + 0.04, -0.82, 0.37), 4)
        blob(body, (0.14, 0.06, 0.09), BLUSH, at(0.56 * side, -0.61, 0.0, (0, 0, 38 * side)), 5)
        blob(body, (0.21, 0.28, 0.09), BEAK, at(0.32 * side, -0.2, -0.82), 5)
    flyer = cast(body.add_to_scene(place), "flyer", flame=0, aim=0)
    for reading in ("thrust", "lean", "shout", "hands"):
        flyer[f"perform_{reading}"] = 0.0
    flyer.color = linear_rgba(DOWN.color)
    drive_color(DOWN, ["red", "green", "blue"], flyer, red="color[0]", green="color[1]", blue="color[2]")

    crest = Model("Tuft Crest")
    for turn, size in ((-32, 0.14), (0, 0.19), (32, 0.14)):
        drop(crest, size, BEAK, at(turn_deg=(0, turn, 0)) @ at(z=0.26))
    drive(
        attach(crest, flyer, at(z=0.76)),
        "rotation_euler",
        1,
        "-radians(lean)",
        flyer,
        lean='["perform_lean"]',
    )
    for side, name in ((-1, "Left"), (1, "Right")):
        wing = Model(f"Tuft Wing {name}")
        for turn, length in ((-14, 0.74), (10, 0.64), (34, 0.5)):
            feather = at(turn_deg=(0, turn * side, 0)) @ at(length * side * 0.9, turn / 400)
            blob(wing, (length, 0.09, 0.2), DOWN, feather, 6)
            blob(wing, (0.2, 0.11, 0.14), BELLY, feather @ at((length - 0.16) * side), 5)
        beat = f"{-side} * (0.85 * hands - 0.55 * (1 - clamp(6 * thrust)))"
        paths = {"hands": '["perform_hands"]', "thrust": '["perform_thrust"]'}
        drive(attach(wing, flyer, at(0.62 * side, 0.1, 0.05)), "rotation_euler", 1, beat, flyer, **paths)

    flame = Model("Tuft Flame")
    for layer, (paint, size) in enumerate(zip(FIRE, (1, 0.74, 0.46), strict=True)):
        for turn, length in ((-24, 0.62), (24, 0.62), (0, 1)):
            reach = size * length
            tongue = at(y=-0.25 * layer, turn_deg=(0, turn, 0)) @ at(2.7 * reach, turn_deg=(0, -90, 0))
            drop(flame, 0.8 * reach, paint, tongue @ Matrix.Diagonal((0.9, 0.2, 1.65, 1)))
    fire = attach(flame, flyer, at(0, -0.7, 0.02))
    drive_size(fire, "flame", flyer, flame='["flame"]')
    drive(fire, "rotation_euler", 1, "-aim", flyer, aim='["aim"]')


def add_fish(name: str, color: str, x: float, z: float) -> None:
    scales, body = Paint(f"{name} Scales", color, roughness=0.45), Model(name)
    blob(body, (0.8, 0.34, 0.5), scales, at())
    blob(body, (0.12, 0.14, 0.08), BLUSH, at(0.77, 0, -0.08), 4)
    for side in (-1, 1):
        drop(
            body, 0.2, FIN, at(-0.72, 0, 0, (0, -90 + 35 * side, 0)) @ at(z=0.4, turn_deg=(0, 180, 0)) @ _FLAT
        )
        drop(body, 0.24, FIN, at(0.05, 0.33 * side, 0, (0, -35, 0)) @ at(z=0.5, turn_deg=(0, 180, 0)) @ _FLAT)
        blob(body, (0.18, 0.1, 0.18), WHITE, at(0.43, 0.24 * side, 0.1), 5)
        blob(body, (0.09, 0.05, 0.1), INK, at(0.47, 0.32 * side, 0.1), 4)
    fish = cast(body.add_to_scene(at(x, -1.2, z)), "fish", direction=1 if x < 0 else -1, scared=0)
    drive(fish, "rotation_euler", 2, "(1 - direction) * pi / 2", fish, direction='["direction"]')
    drive_color(
        scales, [f"lerp({c:.3f}, 1, 0.7 * scared)" for c in linear_rgba(color)[:3]], fish, scared='["scared"]'
    )


def add_apple(name: str, color: str, x: float, z: float) -> None:
    apple = Model(name)
    profile = (
        (0, -0.36),
        (0.18, -0.43),
        (0.36, -0.3),
        (0.48, 0),
        (0.46, 0.22),
        (0.33, 0.39),
        (0.15, 0.41),
        (0, 0.3),
    )
    apple.lathe(profile, Paint(f"{name} Peel", color, roughness=0.3), at(), smooth=True)
    apple.lathe([(0.03, 0.28), (0.045, 0.62)], STALK, at(turn_deg=(0, -8, 0)), sides=6)
    blob(apple, (0.2, 0.04, 0.09), LEAF, at(0.14, 0, 0.58, (0, -25, 0)), 4)
    added = cast(apple.add_to_scene(at(x, 0, z)), "apple", eaten=0)
    added.color = linear_rgba(color)
    drive_size(added, "1 - eaten", added, eaten='["eaten"]')
