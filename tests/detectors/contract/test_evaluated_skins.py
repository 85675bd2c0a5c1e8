"""Skinning that the stored weights of one mesh do not tell: through modifiers, joins and applied scales."""

import bpy
import pytest
from characters import character, clip, in_edit_mode, key_of, select_only, swing
from workshop import add, approve, named, open_file, raised, run_here, save, validate

from sceneproof.pipeline.verb_jobs import AcceptJob

pytestmark = [pytest.mark.usefixtures("empty_file"), pytest.mark.capture]
ONLY = ("contract",)


@pytest.fixture
def approved(tmp_path):
    """Approves the open file. What it returns validates that file after some edits."""

    def start(only=ONLY):
        approve(path := save(tmp_path / "hero.blend"), only=only)
        original = path.read_bytes()

        def after(*edits):
            path.write_bytes(original)
            open_file(path)
            for edit in edits:
                edit()
            return validate(save(path), only=only)

        return after

    return start


def part(name, group, location):
    obj = add("cube", name, size=0.3, location=location)
    bpy.ops.object.transform_apply()
    obj.parent = obj.modifiers.new("Armature", "ARMATURE").object = named("HeroRig")
    obj.vertex_groups.new(name=group).add(range(8), 1, "REPLACE")
    return obj


def join():
    select_only("Hero", "Helmet")
    bpy.ops.object.join()


@pytest.mark.parametrize("has_clips", [True, False])
def test_the_mirrored_half_follows_its_own_bone(approved, has_clips):
    rig = character()

    def add_arms(bones):
        for name, x in (("Arm.L", 0.5), ("Arm.R", -0.5)):
            bone = bones.new(name)
            bone.head, bone.tail = (x, 0, 1), (2 * x, 0, 1)

    def drop_group():
        named("Gloves").vertex_groups.remove(named("Gloves").vertex_groups["Arm.R"])

    def apply():
        select_only("Gloves")
        bpy.ops.object.modifier_apply(modifier="Mirror")

    in_edit_mode("HeroRig", add_arms)
    gloves = part("Gloves", "Arm.L", (1, 0, 1))
    gloves.vertex_groups.new(name="Arm.R")
    gloves.modifiers.new("Mirror", "MIRROR")
    gloves.modifiers.move(1, 0)
    if has_clips:
        rig.pose.bones["Arm.R"].rotation_mode = "XYZ"
        swing(rig, "Wave", "Arm.R", 0, 1)
    after = approved()
    assert raised(after(drop_group)) == [("contract.weights", "Gloves")]
    assert raised(after(apply)) == []


def test_a_changed_clip_is_no_fault_of_the_modifiers(approved):
    swing(character(), "Kick", "Spine", 0, 0.9)
    named("Hero").modifiers.new("Subdivision", "SUBSURF")

    def edit():
        named("Hero").modifiers[1].render_levels = 3
        key_of("Kick").co.y = 0.2

    assert raised(approved()(edit)) == [("contract.clips", "HeroRig")]


def test_weights_are_followed_through_a_join(approved, tmp_path):
    swing(character(), "Kick", "Spine", 0, 0.9)
    part("Helmet", "Head", (0, 0, 2))
    after = approved()
    assert raised(after(join)) == []
    report = after(lambda: setattr(named("Helmet").vertex_groups[0], "name", "Hips"), join)
    assert raised(report) == [("contract.weights", "Hero")]
    assert not run_here(AcceptJob, tmp_path / "hero.blend", shown=tuple(report.findings), only=ONLY).error
    assert raised(validate(tmp_path / "hero.blend", only=ONLY)) == []


def test_weights_are_followed_through_a_separation(approved, tmp_path):
    swing(character(), "Kick", "Spine", 0, 0.9)
    part("Helmet", "Head", (0, 0, 2))
    join()

    def separate():
        select_only("Hero")
        bpy.ops.mesh.separate(type="LOOSE")

    after = approved()
    assert raised(after(separate)) == []
    report = after(separate, lambda: named("Hero.001").modifiers.clear())
    assert raised(report) == [("contract.weights", "Hero.001")]
    assert not run_here(AcceptJob, tmp_path / "hero.blend", shown=tuple(report.findings), only=ONLY).error
    assert raised(validate(tmp_path / "hero.blend", only=ONLY)) == []


def test_an_applied_scale_counts_by_what_the_clips_then_do(approved):
    rig = character()
    clip(rig, "Jump", rig.pose.bones["Hips"], "location", 1, 2)
    rig.scale = (0.5,) * 3

    def apply():
        select_only("HeroRig", "Hero")
        bpy.ops.object.transform_apply()

    def rescale_keys():
        for point in (key_of("Jump").co, key_of("Jump").handle_left, key_of("Jump").handle_right):
            point.y /= 2

    after = approved()
    assert raised(after(apply, rescale_keys)) == []
    assert raised(after(apply)) == [("contract.clips", "HeroRig")]


def test_deform_switched_off_is_told_once(approved):
    swing(character(), "Kick", "Spine", 0, 0.9)
    after = approved((*ONLY, "rig"))
    assert len(raised(after(lambda: setattr(named("HeroRig").data.bones["Head"], "use_deform", False)))) == 1
