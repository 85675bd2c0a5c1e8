"""The capture folder: frames from any renderer. docs/formats.md describes it."""

CAPTURE_MANIFEST = "capture.json"
