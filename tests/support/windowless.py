"""Drives the add-on without a window."""

import time

import bpy
import pytest

import sceneproof
from sceneproof.ui_state import runner
from sceneproof.ui_state.store import state

ops = bpy.ops.sceneproof


@pytest.fixture(autouse=True)
def addon(empty_file):
    sceneproof.register()
    yield
    sceneproof.unregister()


def finish():
    """Timers do not fire in the bpy module."""
    while runner.tick():
        time.sleep(0.02)
    assert not state.is_problem, state.message
    return (
        sorted((entry.finding.check, entry.finding.object) for entry in state.results.entries)
        if state.results
        else []
    )
