"""Every key that a record writes into a file, and every word that stands for an enum's member.

A key here never changes: rename the field, and give it `stored_as`. A new key is added here on purpose.
"""

import dataclasses
import enum
import typing

import pytest

from sceneproof.authoring.tuning.study import Study
from sceneproof.core.baseline.facts import Facts
from sceneproof.core.baseline.known_findings import ShadowVerdict
from sceneproof.core.baseline.manifest import Manifest
from sceneproof.core.contract.shipped_objects import ShippedObject
from sceneproof.core.evaluation_results import Evaluation
from sceneproof.core.findings import Finding, Illustration
from sceneproof.core.frames.capture_manifest import Capture
from sceneproof.core.frames.captured_objects import CaptureFacts, Conduct
from sceneproof.core.io.records import from_plain, stored_as, stored_keys, to_plain
from sceneproof.core.profiles.learning_settings import LearningSettings
from sceneproof.core.profiles.waivers import Waiver
from sceneproof.core.settings import CheckDescription
from sceneproof.core.views.walkthrough import Walkthrough

KEYS = {
    Manifest: {
        "": "scenes",
        "/scenes": "cleared frame has_drawings known lighting metres_per_unit objects provenance records "
        "shadows views",
        "/scenes/records": "facts files",
        "/scenes/objects": "accepted bounds coverage data_name fingerprint frame is_hidden learned look "
        "own_views parents poses rows shading staging triangle_count world_bounds",
        "/scenes/known": "amount check kinds objects topic",
        "/scenes/lighting": "lamps sky",
        "/scenes/lighting/lamps": "color copies direction kind mount nodes position power reach settings",
        "/scenes/lighting/sky": "backstage fingerprint images name panorama",
        "/scenes/shadows": "findings fingerprint lamps notes",
        "/scenes/shadows/lamps": "findings promise reach settings views",
        "/scenes/shadows/lamps/findings": "amount cause check fix frame location measures message object "
        "related repair severity topic",
        "/scenes/shadows/lamps/findings/severity": "error info warning",
        "/scenes/shadows/lamps/findings/repair": "arguments kind label",
        "/scenes/shadows/findings": "amount cause check fix frame location measures message object related "
        "repair severity topic",
        "/scenes/shadows/findings/severity": "error info warning",
        "/scenes/shadows/findings/repair": "arguments kind label",
        "/scenes/provenance": "blender files name outside seal",
    },
    ShippedObject: {
        "": "attributes bones clips colors frozen_by is_modified materials placement properties role "
        "shape_keys skin surface uv_maps",
        "/role": "armature companion empty surface",
        "/placement": "bone box is_steered local parents world",
        "/skin": "digest points poses preserves_volume rig stack",
        "/bones": "deforms length parent rest",
        "/clips": "aliases curves digest end is_own is_placed start use",
        "/clips/use": "kept playing stashed",
        "/shape_keys": "digest index points",
        "/uv_maps": "digest index is_default is_drawn is_rewritten",
        "/colors": "digest index is_default is_drawn is_rewritten",
        "/attributes": "digest index is_default is_drawn is_rewritten",
        "/properties": "is_private name path value",
    },
    Facts: {
        "": "controls copies faces instances layers materials modifiers sources vertices",
        "/modifiers": "kind name settings",
        "/materials": "digest glow has_alpha inputs is_see_through name nodes paint textures",
        "/materials/textures": "colorspace content missing name",
        "/copies": "count paint placements shape",
    },
    LearningSettings: {
        "": "color_descriptor distance false_alarm_rate hidden_units map_side radius seed shape_descriptor "
        "views",
    },
    Walkthrough: {
        "": "aspect far name near poses",
        "/poses": "field_of_view ortho_width position rotation seconds",
    },
    Capture: {
        "": "complete conventions frames objects",
        "/conventions": "camera_forward camera_up color depth depth_scale first_row handedness matrices "
        "metres_per_unit up",
        "/frames": "color depth hidden ids lit matrices name projection shadow view",
        "/objects": "deforms id matrix moves name",
    },
    CaptureFacts: {"": "color is_complete"},
    Conduct: {"": "deforms is_passing is_unseen travels turns unrest"},
    Study: {
        "": "id optimiser parameters question scene seed",
        "/parameters": "at_most is_locked max min name path step value",
        "/scene": "display fail_on name path relative_path",
        "/scene/display": "frames frames_a_second is_unlit only_live only_rendered pose unseen",
        "/scene/fail_on": "error info warning",
    },
    Waiver: {
        "": "check export_loss file object reason topic within",
    },
    CheckDescription: {
        "": "explanation id is_on needs_baseline per_object settings severity",
        "/severity": "error info warning",
        "/settings": "choices default meaning name",
    },
    Evaluation: {
        "": "analyses false_alarm_rate left_out profile request results trials",
        "/request": "seed styles trials views",
        "/results": "auc auc_by_defect frames object reported roc style",
        "/results/roc": "false_positives true_positives",
        "/trials": "auc block levels",
        "/analyses": "detector effects tree",
        "/analyses/effects": "degrees f p setting",
    },
}


def keys_of(kind, path=""):
    if dataclasses.is_dataclass(kind):
        yield path, " ".join(sorted(stored_keys(kind)))
        for key, name in stored_keys(kind).items():
            yield from keys_of(typing.get_type_hints(kind)[name], f"{path}/{key}")
    elif isinstance(kind, enum.EnumType):
        yield path, " ".join(sorted(member.value for member in kind))
    for argument in typing.get_args(kind):
        yield from keys_of(argument, path)


@pytest.mark.parametrize("kind", KEYS)
def test_no_stored_key_changes(kind):
    assert dict(keys_of(kind)) == KEYS[kind]


def test_a_renamed_field_is_written_read_and_blamed_under_its_key():
    @dataclasses.dataclass
    class Renamed:
        new: int = dataclasses.field(metadata=stored_as("old"))

    assert to_plain(Renamed(1)) == {"old": 1} and from_plain(Renamed, {"old": 1, "new": 2}) == Renamed(1)
    with pytest.raises(ValueError, match="'old' of 'Cube' has the wrong type"):
        from_plain(dict[str, Renamed], {"Cube": {"old": "1"}})
    with pytest.raises(ValueError, match="the top level lacks 'old'"):
        from_plain(Renamed, {"new": 1})


def test_a_shadow_verdict_is_stored_only_if_it_gives_its_findings_back():
    finding = Finding("Sun", "Steps.", related=("Floor",), amount=0.2, illustration=Illustration())
    verdict = from_plain(ShadowVerdict, to_plain(ShadowVerdict.of("digest", [finding], ["A note."])))
    assert verdict.restored() == [finding] and verdict.notes == ("A note.",)
    assert ShadowVerdict.of("digest", [dataclasses.replace(finding, kinds=("blur",))], []) == ShadowVerdict()
