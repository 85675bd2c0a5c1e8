"""The capture folder: frames from any renderer. docs/views.md describes it."""
