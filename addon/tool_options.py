"""The switches of the Motion, Perform and Tune panels."""

# mypy: disable-error-code="valid-type"

import bpy
from bpy.props import BoolProperty, EnumProperty, FloatProperty, IntProperty, StringProperty

from ..authoring.collider.collider_requests import BY_PROFILE, PLAYER_M
from ..core.scene.engine_names import BLENDER, GODOT, UNREAL

_COLLIDER_TARGETS = (
    (
        BY_PROFILE,
        "Profile's Engine",
        "With no engine: a rigid body's own shape, and otherwise Unreal's names",
    ),
    (UNREAL, "Unreal", "Children named UBX_, UCP_, USP_ and UCX_"),
    (GODOT, "Godot", "Children named -convcolonly, or -colonly"),
    (BLENDER, "Rigid Body", "The collision shape in Blender's own simulation"),
)
_KINDS = (
    ("angle", "Angle", "Bodies that leave in the wrong direction. About 5 minutes"),
    ("speed", "Speed", "Bodies that leave too fast or too slowly. About 3 minutes"),
    ("spin", "Spin", "Bodies that spin too fast or too slowly. About 7 minutes"),
    ("gap", "Gap", "Bodies that do not touch, or that overlap. About 5 minutes"),
    ("delay", "Delay", "A wait between contact and response. About 2 minutes"),
)
_BODIES = (
    ("CAMERA", "Camera", "Flap and lean before a webcam"),
    ("VIDEO", "Video File", "Play a recorded performance"),
    ("KEYBOARD", "Keyboard", "Flap and lean with the arrow keys, or with W, A and D"),
)
_VOICES = (
    ("MICROPHONE", "Microphone", "Speak or shout into a microphone"),
    ("FILE", "Sound File", "Play a recorded voice, or the sound of a video"),
    ("NONE", "Space Bar Only", "Open no microphone"),
)
_MODES = (
    ("3D", "3D", "Flapping lifts and drives forward, and leaning turns"),
    ("2D", "2D", "Stay in one upright plane, and lean to go sideways"),
)
_KEEPS = (
    ("KEYFRAMES", "Keyframes", "Animate the flyer from the current frame on, replacing its keys there"),
    ("WALKTHROUGH", "Walkthrough", "Keep what the flyer saw as a walkthrough, which validation replays"),
)
OPTIMISERS = (
    ("surrogate", "Learning", "Learns from every rating, and needs the fewest"),
    (
        "genetic",
        "Genetic",
        "Breeds a new generation from each 100 ratings, as Henshall and others (2018) did",
    ),
)


class MotionOptions(bpy.types.PropertyGroup):
    collider_for: EnumProperty(
        name="For", description="What is to read the collider", items=_COLLIDER_TARGETS
    )
    against_m: FloatProperty(
        name="Hit By (m)",
        description="The size in metres of what strikes it, such as a player. Small things need a close fit",
        default=PLAYER_M,
        min=0.001,
        soft_max=10,
    )
    target: StringProperty(name="Target", description="The object on which the body is to land")
    kinds: EnumProperty(
        name="Distortions",
        description="Whose thresholds to measure. Shift-click to choose several",
        items=_KINDS,
        options={"ENUM_FLAG"},
        default={"angle"},
    )
    rounds: IntProperty(
        name="Rounds",
        description="How often to repeat every staircase. The results are averaged",
        default=1,
        min=1,
        max=50,
    )


class PerformOptions(bpy.types.PropertyGroup):
    row: IntProperty(name="Driven Property", min=0)
    fly: BoolProperty(name="Fly Too", description="Fly an object while the listed properties are driven")
    flyer: StringProperty(
        name="Flyer", description="What flies. If empty: the course's flyer, or the active object"
    )
    mode: EnumProperty(name="Flight", items=_MODES)
    speed: FloatProperty(
        name="Speed",
        description="Scales the flight to the scene",
        default=1,
        min=0.001,
        soft_max=10,
        max=1000,
    )
    clearance: FloatProperty(
        name="Clearance",
        description="How far the flyer's middle stays from surfaces. Zero takes it from the flyer's size",
        subtype="DISTANCE",
        min=0,
    )
    body: EnumProperty(name="Body", items=_BODIES)
    camera: IntProperty(name="Number", description="Which camera. The first is 0", min=0, max=63)
    video: StringProperty(name="Video", subtype="FILE_PATH")
    mirror: BoolProperty(name="Mirror", description="Swap left and right, as is done for a camera")
    voice: EnumProperty(name="Voice", items=_VOICES)
    microphone: StringProperty(name="Name", description="Any part of the microphone's name")
    audio: StringProperty(name="Sound", subtype="FILE_PATH")
    record: BoolProperty(
        name="Record", description="Keep the performance when it stops. Switch it on before or after Start"
    )
    keep: EnumProperty(name="Keep As", items=_KEEPS)
