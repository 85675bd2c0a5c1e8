"""`approve --learn`: captures the extra views of one object, and trains the view-based detectors on them."""

import numpy as np

from ...capture.render.plain_lamp import plain_lamp
from ...core.baseline.appearance import Appearance
from ...core.errors import SceneProofError
from ...core.geometry.arrays import Bools, bounds, sphere_directions, transform
from ...core.profiles.learning_settings import LearningSettings
from ...core.scene.rendered_scene import RenderedObject
from ...core.views.orbit import viewpoint_towards
from ...core.views.shots import Shot
from ...detectors.learned.model_building import fit
from ...detectors.learned.model_storage import encode, settings_in
from ...detectors.learned.training_data import training_data_of_appearance
from ..process.opened_file import OpenedFile

_SIZE, _FILLS = (160, 160), (0.8, 1.6)

PracticeView = tuple[Shot, Bools | None]


def is_current(content: bytes, settings: LearningSettings) -> bool:
    """Whether training again would change nothing. The false-alarm rate only counts when views are judged."""
    try:
        return vars(settings_in(content)) | {"false_alarm_rate": settings.false_alarm_rate} == vars(settings)
    except (ValueError, SceneProofError):
        return False


def practice_views(
    opened: OpenedFile, obj: RenderedObject, look: Appearance, settings: LearningSettings
) -> list[PracticeView]:
    """The object alone in sweep space, from all around and under the eye lamp."""
    place, turntable = look.sweep.cameras.to_sweep, opened.renderer.turntable()
    turntable.show(opened.renderer.placed(obj, place), place[None])
    box, random = bounds(transform(place, look.surface.vertices)), np.random.default_rng(settings.seed)
    # Shuffled, so that the views which are held out together lie apart.
    directions = random.permutation(sphere_directions(settings.views))
    viewpoints = [viewpoint_towards(box, back, random.uniform(*_FILLS), _SIZE, random) for back in directions]
    with plain_lamp(turntable.scene, opened.scratch) as lamp:
        # Only Cycles renders the eye lamp, and its surface colours are not quite EEVEE's.
        return [
            (Shot(p.viewpoint, p.depth, p.lit, p.color if look.engine == "cycles" else None), p.is_opaque)
            for p in map(lamp.shoot, viewpoints)
        ]


def trained(look: Appearance, views: list[PracticeView], settings: LearningSettings) -> bytes | None:
    """What to store beside the look; None if nothing of the object shows."""
    training_data = training_data_of_appearance(look, views, settings.seed)
    return encode(fit(training_data, settings, learn=True)) if training_data else None
