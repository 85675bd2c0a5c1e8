"""The switches of the Inspect and Views panels that are plain choices."""

from bpy.props import BoolProperty, EnumProperty

INSPECTION_OPTIONS = {
    "engine": EnumProperty(
        name="Engine",
        description="What renders the sweep",
        items=[
            ("cycles", "Cycles", "The engine that baselines are rendered with"),
            ("eevee", "EEVEE", "The real-time engine. It needs a graphics driver"),
        ],
    ),
    "swept": EnumProperty(
        name="Sweep",
        description="What Render Sweep renders",
        items=[
            (
                "OBJECTS",
                "Objects",
                "Each selected object alone, from every side, under the studio's lamp",
            ),
            ("SCENE", "Scene", "The scene under its own lights, from its cameras and walkthroughs"),
        ],
    ),
    "automatic_views": BoolProperty(
        name="Automatic Viewpoints",
        description="Also look from wherever surface is in sight that no camera or walkthrough shows",
        default=True,
    ),
    "recorded": EnumProperty(
        name="Record",
        description="Whose movement is recorded",
        items=[
            ("VIEWPORT", "Viewport", "What you see as you orbit, walk or fly"),
            (
                "OBJECT",
                "Active Object",
                "A camera's own view. Any other object is followed from where you stand",
            ),
        ],
    ),
    "learn": BoolProperty(
        name="Learn When Approving",
        description="Let Approve also train the detectors that notice a lost highlight or a changed "
        "outline in new views. It takes much longer, and makes the baseline larger",
    ),
}
