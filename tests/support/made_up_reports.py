"""Reports that no small scene would give: very long ones, broken ones, and ones with awkward names."""

import cv2
import numpy as np

from sceneproof.core.findings import (
    CheckResult,
    CheckStatus,
    Figure,
    FileReport,
    FileStatus,
    Finding,
    Illustration,
    Report,
    Severity,
)

# Each name, and how a reader must see it.
AWKWARD_NAMES = {
    **{
        name: name
        for name in (
            "<script>window.ran = true</script>",
            '"><img src=missing.png onerror="window.ran = true">',
            "' autofocus onfocus='window.ran = true",
            "</title></style></textarea><!-- ]]> &amp; &#0; {0} %s",
            "Kiste \u00e4 \u6728\u7bb1 \U0001f469\u200d\U0001f3a8",
        )
    },
    "\x1b[2Jred\x07\x00\x7f\x9b": r"\x1b[2Jred\x07\x00\x7f\x9b",
    "two\r\nlines\u2028": r"two\r\nlines\u2028",
    "\u202ebackwards": r"\u202ebackwards",
    "half \ud83d \udcff \ufffe\uffff": r"half \ud83d \udcff \ufffe\uffff",
}
APPROVED, NOW = (200, 30, 30), (30, 30, 200)


def png(pixels):
    return cv2.imencode(".png", np.asarray(pixels, np.uint8)[..., ::-1])[1].tobytes()


def flat_pictures(label="5 cm"):
    colors = {"approved": APPROVED, "now": NOW, "difference": (240, 240, 30)}
    return Illustration(
        {name: png(np.full((32, 32, 3), rgb)) for name, rgb in colors.items()}, heat_label=label
    )


def named_everywhere(name):
    finding = Finding(
        name,
        name,
        name,
        name,
        (name,),
        measures={name: 1.0},
        check=f"x.{name}",
        illustration=flat_pictures(name),
    )
    checks = (
        CheckResult(f"y.{name}", CheckStatus.SKIPPED, name),
        CheckResult("z.z", CheckStatus.ERROR, name),
    )
    return FileReport(name, FileStatus.FAILED, checks, (finding,), notes=(name,))


def measured():
    """A file with all that is measured, and a fault that spans frames."""
    pictures = flat_pictures().pictures | {
        "consistency": png(np.zeros((8, 8, 3))),
        "confidence": png(np.ones((8, 8, 3))),
    }
    span = {"first_frame": 10.0, "last_frame": 24.0}
    finding = Finding(
        "Ball", "It jumps.", frame=12, measures=span, check="motion.jump", illustration=Illustration(pictures)
    )
    svg = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 9 3"><path d="M0 0 9 3V0"/></svg>'
    return FileReport(
        "drop.blend",
        FileStatus.FAILED,
        findings=(finding,),
        coverage={"Ball": 1.0, "Cage": 0.826},
        measures={"motion.plausibility_mean": 0.75},
        figures=(Figure("Height", "Over time.", svg), Figure("Map", "From above.", png=pictures["now"])),
    )


def crowded():
    """1,003 findings in two files, a clean file, a crashed check and an unreadable file."""
    ran = tuple(
        CheckResult(check, CheckStatus.RAN) for check in ("shape.changed", "uv.overlap", "name.default")
    )
    skipped = CheckResult("shadow.aliasing", CheckStatus.SKIPPED, "the scene has no light")
    crashed = CheckResult("mesh.spike", CheckStatus.ERROR, "ValueError: no faces")
    dented = [
        Finding(name, "A dent.", "a vertex moved", check="shape.changed", illustration=flat_pictures())
        for name in ("Crate", "Barrel")
    ]
    rocks = [
        Finding(f"Rock.{index:04}", "Its UVs overlap.", check="uv.overlap", severity=Severity.WARNING)
        for index in range(1000)
    ]
    note = Finding(
        None,
        "Objects have default names.",
        related=tuple(f"Cube.{index:03}" for index in range(100)),
        location=(float("nan"), 0.0, 0.0),
        frame=12,
        measures={"reach_m": float("inf"), "objects": 100.0},
        check="name.default",
        severity=Severity.INFO,
    )
    return Report(
        (
            FileReport("levels/quarry.blend", FileStatus.FAILED, (*ran, skipped), (dented[0], *rocks)),
            FileReport("props/barrel.glb", FileStatus.ERROR, (*ran, crashed), (dented[1], note)),
            FileReport("props/clean.fbx", FileStatus.PASSED, (*ran, skipped), notes=("Compared 1 object.",)),
            FileReport("props/torn.blend", FileStatus.ERROR, error="it is not a .blend file"),
        )
    )
